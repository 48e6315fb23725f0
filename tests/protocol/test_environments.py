import concurrent.futures
import random

import pytest
from support.cases import answer_of
from support.daemon import RpcError, eventually, notification, request
from support.questions import ENDLESS, FOR_EVER


@pytest.fixture
def env(client):
    return client.call("env.open", symbols={"n": {"min": 2, "max": 64, "hint": 16}})["env"]


def span(client, env, expr="n", **more):
    result = client.call("bounds", env=env, expr=expr, **more)
    return result["min"], result["max"]


def test_it_outlives_its_connection(daemon, client, env):
    client.close()
    assert span(daemon.connect(), env) == (2, 64)


def test_push_and_pop_never_give_a_stale_answer(client, env):
    for _ in range(3):
        assert span(client, env) == (2, 64)
        assert client.call("env.push", env=env) == {"depth": 1}
        client.call("env.declare", env=env, symbols={"m": "0..9"}, inputs={"x": ["m", "_"]})
        client.call("env.assume", env=env, assume="n < x.size(0)")
        assert span(client, env) == (2, 8)
        assert client.call("env.pop", env=env) == {"depth": 0}
        assert client.error("bounds", env=env, expr="m").kind == "unknown_symbol"
    assert client.error("env.pop", env=env).code == -32602


@pytest.mark.parametrize(
    ("last", "kind"), [("k > n", "contradiction"), ("k >", "syntax"), ("j > 1", "unknown_symbol")]
)
def test_a_refused_assumption_changes_nothing(client, env, last, kind):
    before = client.call("env.contract", env=env)
    error = client.error("env.assume", env=env, symbols={"k": "0..9"}, assume=["n > 30", last])
    assert error.kind == kind
    assert client.call("env.contract", env=env) == before
    assert span(client, env) == (2, 64)


def test_a_failed_open_leaves_nothing(client):
    before = client.call("status")["environments"]["count"]
    assert client.error("env.open", symbols={"n": "1.."}, assume="n < 0").kind == "contradiction"
    assert client.call("status")["environments"]["count"] == before


def test_a_request_may_extend_it_for_itself(client, env):
    assert span(client, env, symbols={"k": "0..9"}, assume="n <= k") == (2, 9)
    assert span(client, env) == (2, 64)


def test_ids_that_are_closed_or_unknown(client, env, start_daemon):
    other = start_daemon().connect()
    other.call("env.open", symbols={"n": {}})
    assert other.error("decide", env=env, expr="n > 0").kind == "not_found"
    assert client.error("decide", env=client.call("env.open")["env"], expr="n").code == 1002
    client.call("env.close", env=env)
    for method in "env.close", "env.push", "env.contract":
        assert client.error(method, env=env).kind == "not_found"


def test_its_dialect_is_the_default(client):
    env = client.call("env.open", symbols={"n": "3"}, dialect="jax")["env"]
    assert span(client, env, "n^2") == (9, 9)
    assert span(client, env, "n^2", dialect="python") == (1, 1)


def test_guards_come_back_as_a_contract(client, env):
    client.call("env.declare", env=env, inputs={"x": ["n", "_", 3], "a b": ["2*n", "_"]})
    client.call("env.assume", env=env, assume="x.shape[1] <= n")
    for expr in "n % 8 == 0", "n > 1", "n % 8 == 0", "n > 32":
        client.call("guard_or_true", env=env, expr=expr, use_hints=True)
    contract = client.call("env.contract", env=env)["contract"]
    assert contract == {
        "version": 1,
        "symbols": {"n": {"min": 2, "max": 64, "hint": 16}},
        "inputs": {"x": ["n", "_", 3], "a b": ["2*n", "_"]},
        "assume": ["x.shape[1] <= n"],
        "guards": ["n % 8 == 0", "n <= 32"],
    }
    assert client.call("check", env=env) == client.call("check", contract=contract)


def test_it_expires_when_idle(start_daemon):
    client = start_daemon("--env-idle", 1).connect()
    env = client.call("env.open")["env"]
    eventually(lambda: client.call("status")["environments"] == {"count": 0, "bytes": 0})
    assert client.error("env.push", env=env).kind == "not_found"


def test_pipelined_requests_keep_their_order_behind_a_slow_one(client):
    env = client.call("env.open", symbols=ENDLESS["symbols"])["env"]
    asked = [request("decide", {"env": env, "expr": ENDLESS["expr"], "timeout_ms": 200}, 0)]
    for low in range(1, 150):
        asked.append(notification("env.assume", {"env": env, "assume": f"a >= {low}"}))
        asked.append(request("bounds", {"env": env, "expr": "a"}, low))
    client.send(*asked)
    replies = [client.read() for _ in range(150)]
    assert [reply["id"] for reply in replies] == list(range(150))
    assert [reply["result"]["min"] for reply in replies[1:]] == list(range(1, 150))


def test_a_slow_question_keeps_out_writers_but_not_readers(daemon, client):
    env = client.call("env.open", symbols=ENDLESS["symbols"])["env"]
    slow, checks = daemon.connect(), daemon.status()["workers"]["checks"]
    slow.send(request("decide", {**FOR_EVER, "env": env, "symbols": None}))
    eventually(lambda: daemon.status()["workers"]["checks"] > checks)
    assert span(client, env, "a") == (1, None)
    assert client.error("env.push", env=env, timeout_ms=20).kind == "limit"
    slow.close()
    assert client.call("env.push", env=env) == {"depth": 1}


def test_many_clients_share_one(daemon, client, env):
    def declare_and_ask(index):
        own = daemon.connect()
        for i in range(index * 20, index * 20 + 20):
            own.call("env.assume", env=env, symbols={f"k{i}": "0.."}, assume=f"k{i} <= n + {i}")
            assert span(own, env, f"k{i}") == (0, 64 + i)

    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        list(threads.map(declare_and_ask, range(6)))
    assert len(client.call("env.contract", env=env)["contract"]["assume"]) == 120


def test_many_facts_under_pushes_and_pops_answer_as_a_fresh_scope_does(client):
    """Enough facts to be indexed, some of which move the values of older symbols."""
    rng, forms = random.Random(3), ["{} % 3 == 1", "{} > {}", "{} != {} + 1", "{} + {} >= 90"]
    symbols, facts, pushed = {f"s{i}": {"min": 0, "max": 99} for i in range(40)}, [], []
    facts += [f"{name} != 50" for name in symbols]
    env, answers = client.call("env.open", symbols=symbols, assume=facts)["env"], set()

    def some_condition():
        return rng.choice(forms).format(*rng.sample(list(symbols)[-rng.choice([4, 99]) :], 2))

    for turn in range(400):
        if rng.random() < 0.2:
            client.call("env.push", env=env)
            pushed.append((symbols, facts))
        elif pushed and rng.random() < 0.25:
            client.call("env.pop", env=env)
            symbols, facts = pushed.pop()
        else:
            old, new = symbols, {f"t{turn}": {"min": 0, "max": 99}} if turn % 3 else {}
            symbols = old | new
            fact = some_condition()
            try:
                client.call("env.assume", env=env, symbols=new, assume=fact, timeout_ms=20_000)
                facts = [*facts, fact]
            except RpcError as error:
                assert error.kind == "contradiction"
                fresh = client.call("decide", symbols=symbols, assume=facts, expr=fact)
                assert fresh["verdict"] == "false"
                symbols = old
        question = {"expr": some_condition(), "timeout_ms": 20_000}
        case = {"symbols": symbols, "assume": facts, **question}
        answer = answer_of(case, client.call("decide", env=env, **question))
        assert answer == answer_of(case, client.call("decide", **case))
        answers.add(answer)
    assert answers == {"true", "false", "varies"}
