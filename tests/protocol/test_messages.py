"""JSON, JSON-RPC 2.0 and the two framings."""

import json
import socket

import pytest
from support.daemon import line, notification, request
from support.questions import EASY, ENDLESS, serves


def framed(body, headers=b""):
    return b"Content-Length: %d\r\n%s\r\n%s" % (len(body), headers, body)


def read_framed(client):
    name, _, length = client.stream.readline().partition(b": ")
    assert (name, client.stream.readline()) == (b"Content-Length", b"\r\n")
    return json.loads(client.stream.read(int(length)))


def with_id(text):
    return b'{"jsonrpc": "2.0", "method": "status", "id": %s}\n' % text


@pytest.mark.parametrize(
    "text",
    [
        *(b"{", b"[1,]", b'{"a" 1}', b"{}{}", b"nullx", b"{'a': 1}", b'[{"id": 1}, oops]'),
        *(b"01", b"1.", b"-.5", b"+1", b"1e", b"NaN", b"Infinity", b"\x01 1", b'"\t"'),
        *(b'"a\\u0000b"', b'"a\0b"', b'"\\uZZZZ"', b'"\\ud800"', b'"\\udc00"', b'"\\x41"'),
        *(b'"\xff"', b'"\xc0\xaf"', b'"\xed\xa0\x80"', b'"\xf4\x90\x80\x80"', b'"\xe2\x82"'),
    ],
)
def test_bad_json_gets_one_parse_error(client, text):
    reply = client.exchange(text + b"\n")
    assert (reply["id"], reply["error"]["code"]) == (None, -32700)
    assert "column" in reply["error"]["message"]
    assert serves(client)


@pytest.mark.parametrize(
    ("message", "id"),
    [
        ([], None),
        (7, None),
        ({"method": "status"}, None),
        ({"jsonrpc": "1.0", "method": "status", "id": 4}, 4),
        ({"jsonrpc": 2.0, "method": "status", "id": 4}, 4),
        ({"JSONRPC": "2.0", "method": "status", "id": 4}, 4),
        ({"jsonrpc": "2.0", "method": 1}, None),
        ({**request("status"), "params": None}, 1),
        ({**request("status"), "params": "x"}, 1),
        *((request("status", id=id), None) for id in (True, [1], {})),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "status", "method": "decide"}\n', 1),
    ],
)
def test_invalid_requests(client, message, id):
    reply = client.exchange(message)
    assert (reply["id"], reply["error"]["code"]) == (id, -32600)


def test_an_unknown_method_suggests_the_nearest(client):
    error = client.error("Decide", **EASY)
    assert error.code == -32601
    assert "`decide`" in error.message


@pytest.mark.parametrize(
    "id", [b"0", b'""', b"null", b"1.50", b"-1e3", b"9" * 200, '"é\\n\\u00e9"'.encode()]
)
def test_ids_come_back_as_they_were_written(client, id):
    client.send(with_id(id))
    assert client.stream.readline().startswith(b'{"jsonrpc":"2.0","id":%s,"result":' % id)


def test_names_may_be_escaped(client):
    text = b'{"j\\u0073onrpc":"2\\u002e0","id":1,"method":"\\u0064ecide",'
    text += b'"params":{"\\u0073ymbols":{"\\u006e":"1.."},"expr":"n\\t> 0"}}\n'
    assert client.exchange(text)["result"]["verdict"] == "true"


def test_params_may_be_left_out_but_not_given_by_position(client):
    assert "result" in client.exchange(with_id(b"1"))
    assert "result" in client.exchange({**request("status"), "params": []})
    assert client.exchange(request("decide", ["n > 1"]))["error"]["code"] == -32602


def test_notifications_get_no_reply_and_still_act(client):
    env = client.call("env.open")["env"]
    silent = [notification("nothing"), notification("decide", {"expr": "("})]
    client.send(*silent, silent, notification("env.close", {"env": env}), b"\r\n \n")
    assert client.error("env.push", env=env).kind == "not_found"


def test_a_batch_answers_each_request_in_order(client):
    slow = request("decide", {**ENDLESS, "timeout_ms": 30}, "slow")
    batch = [request("decide", EASY, 1), notification("status"), 5, slow, request("no", id=2), []]
    replies = client.exchange(batch)
    assert [reply["id"] for reply in replies] == [1, None, "slow", 2, None]
    codes = [reply.get("error", {}).get("code") for reply in replies]
    assert codes == [None, -32600, None, -32601, -32600]
    assert len(client.exchange([request("status")])) == 1


def test_nothing_in_a_broken_batch_runs(client):
    env = client.call("env.open")["env"]
    text = line([request("env.close", {"env": env})]).replace(b"]\n", b",]\n")
    assert client.exchange(text)["error"]["code"] == -32700
    assert client.call("env.push", env=env) == {"depth": 1}


def test_a_long_batch(client):
    asked = [request("bounds", {"expr": f"{i}*2"}, i) for i in range(5000)]
    assert [reply["result"]["max"] for reply in client.exchange(asked)] == list(range(0, 10000, 2))


def test_headers(client):
    body = json.dumps(request("decide", EASY, "é"), indent=1, ensure_ascii=False).encode()
    kind = b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"
    client.send(b"\xef\xbb\xbf", framed(body, kind), framed(b""), kind + framed(body).lower())
    client.socket.shutdown(socket.SHUT_WR)
    replies = [read_framed(client) for _ in range(3)]
    assert sorted(str(reply["id"]) for reply in replies) == ["None", "é", "é"]
    assert client.stream.read() == b""


@pytest.mark.parametrize("frame", [lambda text: text, framed])
def test_bytes_may_trickle(daemon, client, frame):
    other = daemon.connect()
    for byte in b"\xef\xbb\xbf" + frame(line(request("decide", EASY))):
        client.send(bytes([byte]))
        assert serves(other)
    assert (read_framed(client) if frame is framed else client.read())["result"][
        "verdict"
    ] == "true"


@pytest.mark.parametrize(
    "text",
    [
        b"Content-Length: -1\r\n\r\n",
        b"Content-Length: " + b"9" * 30 + b"\r\n\r\n",
        b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n",
        b"Content-Type: text\r\n\r\n",
        b"coffee\n",
        b"C" * 9000,
    ],
)
def test_a_bad_header_gets_an_error_and_ends_the_connection(client, text):
    client.send(text)
    assert read_framed(client)["error"]["code"] == -32700
    assert client.stream.read() == b""


def test_a_body_that_is_cut_off_is_reported(client):
    client.send(framed(b"[1, 2]")[:-2])
    client.socket.shutdown(socket.SHUT_WR)
    assert "ends within" in read_framed(client)["error"]["message"]


def test_the_last_line_needs_no_newline(client):
    client.send(line(request("decide", EASY)).rstrip())
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read()["result"]["verdict"] == "true"
    assert client.read() is None
