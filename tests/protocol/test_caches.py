"""Named caches."""

import concurrent.futures
import random

import pytest
from support.contracts import simple


def lookup(client, cache, *sizes):
    result = client.call("reuse", cache=cache, request={"inputs": {"x": list(sizes)}}, brief=True)
    return result.get("entry")


def test_entries_keep_their_index(client, daemon):
    contracts = [{**simple(n=(1, top)), "name": f"up to {top}"} for top in (8, 16, 32)]
    assert [client.call("cache.add", cache="c", contract=c)["entry"] for c in contracts] == [
        0,
        1,
        2,
    ]
    other = daemon.connect()
    assert [lookup(other, "c", size) for size in (12, 12, 20, 33)] == [1, 1, 2, None]
    assert client.call("cache.remove", cache="c", entry=1) == {"removed": 1}
    assert client.error("cache.remove", cache="c", entry=1).kind == "not_found"
    assert lookup(other, "c", 12) == 2
    assert client.call("cache.list", cache="c") == {
        "name": "c",
        "size": 2,
        "capacity": 4096,
        "hits": 4,
        "misses": 1,
        "entries": [
            {"entry": 0, "name": "up to 8", "hits": 0, "ranges": {"x": [[1, 8]]}},
            {"entry": 2, "name": "up to 32", "hits": 2, "ranges": {"x": [[1, 32]]}},
        ],
    }
    misses = client.call("reuse", cache="c", request={"inputs": {"x": [40]}})["misses"]
    assert [miss["entry"] for miss in misses] == [0, 2]
    assert client.call("cache.clear", cache="c") == {"removed": 2}
    assert lookup(other, "c", 4) is None
    assert client.call("cache.add", cache="c", contract=contracts[0])["entry"] == 3
    assert "c" in [cache["name"] for cache in client.call("cache.list")["caches"]]
    client.call("cache.drop", cache="c")
    assert "c" not in [cache["name"] for cache in client.call("cache.list")["caches"]]


@pytest.mark.parametrize("method", ["reuse", "coverage", "guard", "cache.clear", "cache.dump"])
def test_an_unknown_cache_is_named(client, method):
    request = {"request": {"inputs": {}}} if method in ("reuse", "coverage") else {}
    error = client.error(method, cache="nowhere", **request)
    assert error.kind == "not_found"
    assert "nowhere" in error.message


def test_a_dump_refills_another_daemon(client, start_daemon):
    contracts = [
        simple(n=(1, 8)),
        simple(n=(9, 2**63 - 2)),
        simple(["n % 2"], n=(1, None)),
        simple(),
    ]
    client.call("cache.load", cache="kept", contracts=contracts)
    for entry in 0, 3:
        client.call("cache.remove", cache="kept", entry=entry)
    dump = client.call("cache.dump", cache="kept")
    assert dump == {"contracts": [None, *contracts[1:3], None]}
    fresh = start_daemon().connect()
    assert fresh.call("cache.load", cache="kept", timeout_ms=20_000, **dump) == {"first": 0}
    assert fresh.call("cache.dump", cache="kept") == dump
    assert [lookup(fresh, "kept", size) for size in (2, 3, 2**63 - 2, 2**63 - 1)] == [None, 2, 1, 2]


def test_a_load_is_all_or_nothing(client):
    client.call("cache.load", cache="full", contracts=[simple(n=(i, i + 1)) for i in range(4095)])
    assert "contract 1" in client.error("cache.load", cache="full", contracts=[simple(), 7]).message
    assert client.error("cache.load", cache="full", contracts=[simple(), simple()]).kind == "limit"
    assert client.call("cache.add", cache="full", contract=simple())["entry"] == 4095
    assert "4096" in client.error("cache.add", cache="full", contract=simple()).message
    client.call("cache.remove", cache="full", entry=0)
    assert client.call("cache.add", cache="full", contract=simple())["entry"] == 4096


def test_the_index_finds_the_first_match(client):
    rng, boxes = random.Random(1), []
    for _ in range(600):
        starts = [rng.randrange(60) for _ in range(rng.choice([2, 3, 3]))]
        spans = [(start, start + rng.choice([0, 3, 10, 2**62])) for start in starts]
        boxes.append((spans, rng.choice([1, 1, 2, 5])))
    contracts = [
        simple([f"(a + b) % {m} == 0"], **dict(zip("abc", spans, strict=False)))
        for spans, m in boxes
    ]
    client.call("cache.load", cache="boxes", contracts=contracts)
    for _ in range(1000):
        sizes = [rng.randrange(75) for _ in range(rng.choice([1, 2, 3, 3]))]
        matches = (
            entry
            for entry, (spans, m) in enumerate(boxes)
            if len(spans) == len(sizes)
            and all(low <= size <= high for (low, high), size in zip(spans, sizes, strict=True))
            and sum(sizes[:2]) % m == 0
        )
        assert lookup(client, "boxes", *sizes) == next(matches, None)


def test_concrete_sizes_never_reach_z3(start_daemon):
    daemon = start_daemon("--timeout-ms", 20_000)
    client = daemon.connect()
    hard = simple(["a**3 + b**3 != c**3"], a=(1, None), b=(1, None), c=(1, None))
    client.call("cache.add", cache="hard", contract=hard)
    assert [lookup(client, "hard", a, 4, 5) for a in (3, 0)] == [0, None]
    marked = {"symbols": {"m": {"hint": 3, "mode": "static"}}, "inputs": {"x": ["m", 4, 5]}}
    assert client.call("reuse", cache="hard", request=marked)["action"] == "recompile"
    assert client.call("coverage", compiled=[hard], request=marked)["covered"]
    assert daemon.workers() == []


def test_changes_do_not_disturb_readers(daemon, client):
    client.call("cache.add", cache="busy", contract=simple(n=(1, 100)))
    request = {"symbols": {"m": {"min": 50, "max": 300}}, "inputs": {"x": ["m"]}}

    def change(own):
        for _ in range(150):
            entry = own.call(
                "cache.add", cache="busy", contract=simple(["n*n != 40000"], n=(90, 400))
            )
            own.call("cache.remove", cache="busy", **entry)

    def read(own):
        for _ in range(150):
            assert own.call("coverage", cache="busy", request=request)["gap"]["x"][0] in (101, 200)
            assert lookup(own, "busy", 7) == 0

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(task, daemon.connect()) for task in (change, change, read, read)]:
            job.result()
    listed = client.call("cache.list", cache="busy")
    assert (listed["size"], listed["hits"]) == (1, 300)
