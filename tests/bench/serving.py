"""What the daemon adds to a question, as ratios to an echo through `cat` in the same run.

Usage: serving.py PROGRAM
"""

import pathlib
import socket
import statistics
import subprocess
import sys
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.daemon import Daemon, eventually, line, request
from support.questions import FOR_EVER

COUNT, ROUNDS = 2000, 9


def scope(i):
    symbols = {"b": {"min": 2, "max": 64, "hint": 4}, "s": {"min": 2, "max": 4096 + i, "hint": 16}}
    return {"symbols": symbols, "assume": ["s % 8 == 0", "b*s != 1", "s//8 != 1", "b <= s"]}


def question(where, i):
    return line(request("decide", {**where, "expr": f"64*b*s + {i} > 1"}))


def median_us(connection, messages):
    stream, times = connection.makefile("rb"), []
    for message in messages:
        start = time.perf_counter()
        connection.sendall(message)
        stream.readline()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def echo(_):
    ours, theirs = socket.socketpair()
    with theirs, subprocess.Popen(["cat"], stdin=theirs, stdout=theirs), ours:
        return median_us(ours, [question(scope(0), 0)] * COUNT)


def asking(make_question, *flags, slow_requests=0):
    def measure(program):
        with Daemon(program, *flags) as daemon:
            client = daemon.connect()
            env = client.call("env.open", **scope(0))
            for _ in range(slow_requests):
                daemon.connect().send(request("decide", FOR_EVER))
            eventually(lambda: not slow_requests or daemon.status()["workers"]["checks"])
            return median_us(client.socket, [make_question(env, i) for i in range(COUNT)])

    return measure


CASES = {
    "echo through cat": echo,
    "a repeated question": asking(lambda _, i: question(scope(0), 0)),
    "a new question, in an environment": asking(question),
    "a new question, in a repeated scope": asking(lambda _, i: question(scope(0), i)),
    "a new scope": asking(lambda _, i: question(scope(i), i)),
    "a new scope, with --memo-mib 0": asking(lambda _, i: question(scope(i), i), "--memo-mib", 0),
    "a new scope, beside 16 endless requests": asking(
        lambda _, i: question(scope(i), i), slow_requests=16
    ),
}


def main(program):
    rounds = [{name: measure(program) for name, measure in CASES.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in CASES}
    print("Median round trip from Python:")
    for name, us in medians.items():
        print(f"  {name:42}{us:6.1f} us {us / medians['echo through cat']:5.1f} x echo")


if __name__ == "__main__":
    main(sys.argv[1])
