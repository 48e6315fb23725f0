"""The recorded questions, put to shapeguard, plain Z3 and, if it is installed, PyTorch."""

import argparse
import collections
import dataclasses
import importlib.util
import json
import os
import pathlib
import select
import statistics
import subprocess
import sys
import threading
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.cases import answer_of, load, scope_of
from support.daemon import Daemon, line, request, resident_mib

Z3_PATIENCE = 2  # seconds, after which Z3 has overrun its own time-out and is killed


@dataclasses.dataclass
class Replay:
    name: str
    outcomes: dict  # (answer, seconds) by the index of the question
    per_second: float
    mib: float

    def seconds(self, indices):
        return sorted(self.outcomes[i][1] for i in indices)


def params_of(case):
    return {**scope_of(case), "expr": case["expr"]}


def pipelined_rate(program, messages):
    with Daemon(program) as daemon:
        client = daemon.connect()
        sender = threading.Thread(target=client.send, args=(b"".join(messages),))
        start = time.perf_counter()
        sender.start()
        for _ in messages:
            client.stream.readline()
        sender.join()
        return len(messages) / (time.perf_counter() - start)


def shapeguard_mib(daemon):
    """With two workers, which the recorded questions alone do not start."""
    hard = {"symbols": dict.fromkeys("abc", "1.."), "expr": "a**3 + b**3 != c**3"}
    alone = resident_mib(daemon.process.pid, "VmHWM")
    clients = [daemon.connect() for _ in range(2)]
    for i, client in enumerate(clients):
        client.send(request("decide", {**hard, "timeout_ms": 500 + i}))
    peaks = collections.defaultdict(float)
    while not all(select.select([client.socket], [], [], 0.01)[0] for client in clients):
        now = {pid: resident_mib(pid) for pid in [daemon.process.pid, *daemon.workers()]}
        peaks[len(now) - 1] = max(peaks[len(now) - 1], sum(now.values()))
    workers = max(peaks)
    print(f"shapeguard and {workers} busy workers after the replay: {peaks[workers]:.0f} MiB")
    return alone


def replay_shapeguard(program, cases):
    messages = [line(request("decide", params_of(case))) for case in cases]
    replies = []
    with Daemon(program) as daemon:
        client = daemon.connect()
        for message in messages:
            start = time.perf_counter()
            client.socket.sendall(message)
            replies.append((client.stream.readline(), time.perf_counter() - start))
        mib = shapeguard_mib(daemon)
    results = [json.loads(reply)["result"] for reply, _ in replies]
    print("answered by:", dict(collections.Counter(result["by"] for result in results)))
    outcomes = {i: (answer_of(cases[i], results[i]), replies[i][1]) for i in range(len(cases))}
    return Replay("shapeguard", outcomes, pipelined_rate(program, messages), mib)


def replay_z3(program, cases):
    path = pathlib.Path(program).parent / "tests" / "plain_z3"
    outcomes, mib, version = {}, 0, ""
    while len(outcomes) < len(cases):
        with subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as z3:
            version = z3.stdout.readline().decode().split()[-1]
            for i in range(len(outcomes), len(cases)):
                z3.stdin.write(line(params_of(cases[i])))
                z3.stdin.flush()
                if not select.select([z3.stdout], [], [], Z3_PATIENCE)[0]:
                    outcomes[i] = ("open", Z3_PATIENCE)
                    break
                answer, microseconds = z3.stdout.readline().decode().split()
                outcomes[i] = (answer, float(microseconds) / 1e6)
            mib = max(mib, resident_mib(z3.pid, "VmHWM"))
            z3.kill()
    return Replay(f"Z3 {version}", outcomes, rate_of(outcomes), mib)


def replay_pytorch(cases):
    """Questions with the same scope share a ShapeEnv and its caches. Setting one up is free."""
    import _shape_env as peer

    by_scope = collections.defaultdict(list)
    for i, case in enumerate(cases):
        by_scope[json.dumps(scope_of(case))].append(i)
    outcomes = {}
    for scope, indices in by_scope.items():
        if (names := peer.limited(peer.set_up, json.loads(scope))) is not None:
            outcomes.update({i: peer.ask(names, cases[i]["expr"]) for i in indices})
    return Replay(peer.NAME, outcomes, rate_of(outcomes), resident_mib(os.getpid(), "VmHWM"))


def rate_of(outcomes):
    return len(outcomes) / sum(seconds for _, seconds in outcomes.values())


def report(cases, replays):
    shared = [i for i in range(len(cases)) if all(i in replay.outcomes for replay in replays)]
    provable = [i for i in shared if cases[i]["expect"] != "undecidable"]
    print(f"\n{len(shared)} of {len(cases)} questions could be put to every peer.")
    print(f"{len(provable)} of those are not known to vary.\n")
    print("| | Proved | Wrong | Median | p99 | Sum | Questions a second | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for replay in replays:
        answers = {i: replay.outcomes[i][0].replace("varies", "undecidable") for i in shared}
        proved = sum(answers[i] in ("true", "false") for i in provable) / len(provable)
        wrong = sum(cases[i]["expect"] not in (None, a) and a != "open" for i, a in answers.items())
        times = replay.seconds(shared)
        print(
            f"| {replay.name} | {proved:.1%} | {wrong} | {statistics.median(times) * 1e6:,.0f} µs "
            f"| {times[len(times) * 99 // 100] * 1e6:,.0f} µs | {sum(times):.2f} s "
            f"| {replay.per_second:,.0f} | {replay.mib:.0f} MiB |"
        )
    print()
    ours = replays[0].seconds(shared)
    for replay in replays[1:]:
        median, total = (f(replay.seconds(shared)) / f(ours) for f in (statistics.median, sum))
        print(f"{replay.name} takes {median:.0f} times as long at the median, {total:.0f} in sum.")
    return provable


def plot(replays, provable, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for replay in replays:
        times = replay.seconds(i for i in provable if replay.outcomes[i][0] in ("true", "false"))
        shares = [100 * (i + 1) / len(provable) for i in range(len(times))]
        axes.plot([*times, 1], [*shares, shares[-1]], label=replay.name, linewidth=2)
    axes.set(xscale="log", xlim=(1e-5, 1), ylim=(0, 102))
    axes.set(xlabel="Time allowed for a question", ylabel="Provable questions proved (%)")
    labels = ["10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"]
    axes.set_xticks([10.0**exponent for exponent in range(-5, 1)], labels)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120, metadata={"Software": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--every", type=int, default=1, help="take only every nth question")
    parser.add_argument("--plot", help="write a PNG file here; needs matplotlib")
    options = parser.parse_args()
    cases = load("recorded.jsonl.gz")[:: options.every]
    replays = [replay(options.program, cases) for replay in (replay_shapeguard, replay_z3)]
    if importlib.util.find_spec("torch"):
        replays.append(replay_pytorch(cases))
    provable = report(cases, replays)
    if options.plot:
        plot(replays, provable, options.plot)


if __name__ == "__main__":
    main()
