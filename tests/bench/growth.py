"""The daemon's CPU time for some work, and for ten times as much.

Usage: growth.py PROGRAM
"""

import pathlib
import sys

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.daemon import Daemon

ROUNDS = 5


def decoder(layers):
    inputs = {f"{kind}{i}": ["b", 8, "p", 64] for i in range(layers) for kind in "kv"}
    inputs |= {"tokens": ["b", "s"], "mask": ["b", "p + s"]}
    return {"symbols": {"b": "1..32", "p": "1..4096", "s": "1..256"}, "inputs": inputs}


def guarded_decoder(layers):
    return decoder(layers) | {"guards": ["p + s <= 4200"]}


def aligned(count):
    names = [f"n{i}" for i in range(count)]
    return {
        "symbols": {name: {"min": 2, "max": 1024, "hint": 32} for name in names},
        "inputs": {f"x{name}": [name] for name in names},
        "guards": [f"{name} % 16 == 0" for name in names],
    }


def one_call(method, **makers):
    def work(client, size):
        params = {name: make(size) for name, make in makers.items()}
        client.call(method, **params, timeout_ms=60_000)

    return work


def learn_and_ask(fact, question):
    def work(client, size):
        env = client.call("env.open", symbols={"n0": "1.."})["env"]
        for i in range(size):
            new, old = f"n{i + 1}", f"n{i}"
            client.call("env.push", env=env)
            client.call("env.assume", env=env, symbols={new: "1.."}, assume=fact.format(new, old))
            assert (
                client.call("decide", env=env, expr=question.format(new, old))["verdict"] == "true"
            )

    return work


def compiled(layers):
    return [guarded_decoder(layers)]


WORK = [
    ("`cache.add`, decoder layers", 32, one_call("cache.add", cache=str, contract=guarded_decoder)),
    ("`diff`, decoder layers", 32, one_call("diff", old=guarded_decoder, new=guarded_decoder)),
    ("`guard`, decoder layers", 32, one_call("guard", contract=guarded_decoder)),
    ("`reuse`, decoder layers", 32, one_call("reuse", compiled=compiled, request=decoder)),
    ("`coverage`, decoder layers", 32, one_call("coverage", compiled=compiled, request=decoder)),
    ("`check`, violated guards", 10, one_call("check", contract=aligned)),
    ("`guard`, independent guards", 100, one_call("guard", contract=aligned)),
    ("Environment, unrelated facts", 1000, learn_and_ask("{0} % 16 == 0", "{0} % 2 == 0")),
    ("Environment, ordered sizes", 1000, learn_and_ask("{0} > {1}", "{0} != {1}")),
    ("Environment, chained equations", 1000, learn_and_ask("{0} == {1} + 3", "{0} > {1}")),
]


def cpu_milliseconds(daemon):
    threads = pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e6


def cost(program, work, size):
    with Daemon(program, "--spin-us", 0) as daemon:
        client, before = daemon.connect(), cpu_milliseconds(daemon)
        work(client, size)
        return cpu_milliseconds(daemon) - before


def main(program):
    print("| Work | Size | CPU time | At ten times the size | Ratio |\n|---|---|---|---|---|")
    for name, size, work in WORK:
        small, large = (
            min(cost(program, work, n) for _ in range(ROUNDS)) for n in (size, 10 * size)
        )
        print(f"| {name} | {size:,} | {small:.1f} ms | {large:.1f} ms | {large / small:.0f} |")


if __name__ == "__main__":
    main(sys.argv[1])
