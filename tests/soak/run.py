"""Many clients ask a daemon questions with known answers, while its workers are being killed.

It fails on a wrong answer, a lost reply, or memory that still grows after the first quarter.
"""

import argparse
import collections
import contextlib
import os
import pathlib
import random
import signal
import statistics
import sys
import threading
import time
import traceback

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.daemon import Client, Daemon, request, resident_mib
from support.questions import ENDLESS, for_z3

BAD_MESSAGES = [
    (b'{"jsonrpc": "2.0", "id": 1, "meth\n', -32700),
    (b'"\xff\xfe"\n', -32700),
    (b"[]\n", -32600),
    (b"[" * 5000 + b"\n", 1004),
    (request("deicde"), -32601),
    (request("decide", {"expr": "n", "symbols": {"n": {"maximum": 1}}}), -32602),
    (request("decide", {"expr": "1 +* 2"}), 1001),
    (request("env.pop", {"env": "none"}), 1005),
]
FORMS = ["(n + {0})//{1}*{1} - n", "n*{0} % {1}", "min(n, {0}) - n//{1}", "(n - {0})*(n - {1})"]
PATIENT_MS = 30_000  # for methods that have no undecided result


class User:
    """One client. Each scenario asserts what it is told, and lets undecided answers pass."""

    def __init__(self, path, index):
        self.path, self.index, self.rng = path, index, random.Random(index)
        self.client = Client(path)
        self.counts = collections.Counter()
        self.last_id = 0

    def call(self, method, **params):
        if self.rng.random() < 0.01:
            message, code = self.rng.choice(BAD_MESSAGES)
            self.counts["bad messages"] += 1
            assert self.client.exchange(message)["error"]["code"] == code
        self.last_id += 1
        self.counts["requests"] += 1
        reply = self.client.exchange(request(method, params, self.last_id))
        assert reply["id"] == self.last_id and "result" in reply, (method, params, reply)
        if reply["result"].get("reason") in ("timeout", "worker_failed"):
            self.counts[reply["result"]["reason"]] += 1
        return reply["result"]

    def term(self):
        """Params, and the expression's value at each point."""
        low = self.rng.randint(-500, 500)
        sizes = range(low, low + self.rng.randint(1, 24))
        expr = self.rng.choice(FORMS).format(self.rng.randint(0, 99), self.rng.randint(1, 16))
        code = compile(expr, "", "eval")
        values = {n: eval(code, {"n": n}) for n in sizes}
        return {"symbols": {"n": f"{sizes[0]}..{sizes[-1]}"}, "expr": expr}, values

    def decide(self):
        params, values = self.term()
        result = self.call("decide", **params)
        if result.get("reason") == "varies":
            assert values[result["true_at"]["n"]] and not values[result["false_at"]["n"]]
        elif result["verdict"] != "undecidable":
            assert {bool(value) for value in values.values()} == {result["verdict"] == "true"}

    def fall_back(self):
        params, values = self.term()
        assert not self.call("guard_or_false", **params)["value"] or all(values.values())

    def bounds(self):
        params, values = self.term()
        result, low, high = (
            self.call("bounds", **params),
            min(values.values()),
            max(values.values()),
        )
        assert result["min"] is None or result["min"] <= low
        assert result["max"] is None or high <= result["max"]
        assert not result["exact"] or (result["min"], result["max"]) == (low, high)

    def simplify(self):
        params, values = self.term()
        simple = self.call("simplify", **params, timeout_ms=PATIENT_MS)["expr"]
        assert all(eval(simple, {"n": n}) == value for n, value in values.items())

    def need_z3(self):
        question = {**for_z3(self.rng.randrange(10**9)), "timeout_ms": 1000}
        result = self.call("decide", **question)
        assert result["verdict"] == "undecidable"
        assert result["reason"] != "varies" or eval(question["expr"], result["true_at"])

    def run_out_of_time(self):
        result = self.call("decide", **ENDLESS, timeout_ms=100)
        assert result["verdict"] != "false" and result.get("reason") != "varies"

    def environment(self):
        top = self.rng.randint(8, 4096)
        env = self.call("env.open", symbols={"n": "2.."}, timeout_ms=PATIENT_MS)
        env["timeout_ms"] = PATIENT_MS
        self.call("env.push", **env)
        self.call("env.assume", **env, assume=f"n <= {top}")
        assert self.call("bounds", **env, expr="n")["max"] == top
        self.call("env.pop", **env)
        assert self.call("bounds", **env, expr="n")["max"] is None
        self.call("env.close", **env)

    def contract(self, top, *guards):
        symbols = {"n": {"min": 2, "max": top, "hint": 2}}
        return {"version": 1, "symbols": symbols, "inputs": {"x": ["n"]}, "guards": guards}

    def check(self):
        top, needed = self.rng.randint(4, 999), self.rng.randint(4, 999)
        status = self.call(
            "check", contract=self.contract(top, f"n <= {needed}"), timeout_ms=PATIENT_MS
        )["status"]
        assert status == ("ok" if top <= needed else "violated")

    def reuse(self):
        cache = {"cache": f"user{self.index}", "timeout_ms": PATIENT_MS}
        top, asked = self.rng.randint(4, 999), self.rng.randint(4, 999)
        self.call("cache.add", **cache, contract=self.contract(top))
        wanted = {"symbols": {"m": f"2..{asked}"}, "inputs": {"x": ["m"]}}
        action = self.call("reuse", **cache, request=wanted)["action"]
        assert action == ("reuse" if asked <= top else "recompile")
        self.call("cache.clear", **cache)

    def pipeline(self):
        asked = [request("guard_or_true", {"expr": f"{i} >= 0"}, i) for i in range(20)]
        self.counts["requests"] += len(asked)
        self.client.send(*asked[:10], asked[10:])
        replies = [self.client.read() for _ in range(11)]
        flat = [one for each in replies for one in (each if isinstance(each, list) else [each])]
        assert sorted(reply["id"] for reply in flat if reply["result"]["value"]) == list(range(20))

    def vanish(self):
        self.client.send(request("decide", ENDLESS), b'{"json')
        self.client.close()
        self.client = Client(self.path)
        self.counts["connections dropped"] += 1

    def run(self, stop, failures):
        weights = {
            **dict.fromkeys([self.fall_back, self.bounds, self.simplify], 100),
            **dict.fromkeys([self.environment, self.check, self.reuse], 30),
            **{self.decide: 500, self.pipeline: 5, self.need_z3: 3},
            **{self.run_out_of_time: 0.5, self.vanish: 1},
        }
        try:
            while not stop.is_set():
                self.rng.choices(list(weights), list(weights.values()))[0]()
        except Exception:
            failures.append(traceback.format_exc())
            stop.set()
        finally:
            self.client.close()


def soak(daemon, clients, seconds):
    stop, failures, memory, kills = threading.Event(), [], [], 0
    users = [User(daemon.path, index) for index in range(clients)]
    threads = [threading.Thread(target=user.run, args=(stop, failures)) for user in users]
    for thread in threads:
        thread.start()
    start = time.monotonic()
    while len(memory) < seconds and not stop.wait(start + len(memory) + 1 - time.monotonic()):
        memory.append(resident_mib(daemon.process.pid))
        for worker in daemon.workers()[:1]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
                kills += 1
    stop.set()
    for thread in threads:
        thread.join()
    counts = sum((user.counts for user in users), collections.Counter({"workers killed": kills}))
    return failures, memory, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--any-memory", action="store_true", help="for short or sanitized runs")
    options = parser.parse_args()
    with Daemon(options.program, "--log-level", "error") as daemon:
        failures, memory, counts = soak(daemon, options.clients, max(options.seconds, 4))
        if failures:
            sys.exit(failures[0])
        status = daemon.status()
    quarter = len(memory) // 4
    medians = [statistics.median(memory[i * quarter : (i + 1) * quarter]) for i in range(4)]
    print("No wrong answer and no lost reply.")
    for name, count in counts.most_common():
        print(f"{name}: {count}")
    print("workers:", status["workers"])
    print("resident MiB by quarter:", *(f"{m:.1f}" for m in medians), f"(most {max(memory):.1f})")
    if medians[3] > 1.05 * medians[1] and not options.any_memory:
        sys.exit("Memory grew by more than 5% after the warm-up.")


if __name__ == "__main__":
    main()
