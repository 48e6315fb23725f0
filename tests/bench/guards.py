"""Cache lookups among 10 and 1,000 variants, and emitted guards against the original ones.

Usage: guards.py PROGRAM
"""

import json
import math
import os
import pathlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.contracts import cases, shapes_of, simple
from support.daemon import GENEROUS_MS, Daemon, line, request
from support.emitted import python_functions

LOOKUPS, ROUNDS = 4000, 7


def buckets(count):
    variants = [simple(b=(1, 64), n=(8 * i + 1, 8 * i + 8)) for i in range(count)]
    return variants, lambda rng: [rng.randint(1, 64), rng.randint(1, 8 * count)]


def grid(count):
    cells = [(i % 10, i // 10 % 10, i // 100) for i in range(count)]
    random.Random(0).shuffle(cells)
    variants = [
        simple(
            ["h*w <= 1000000"],
            **{n: (8 * c + 1, 8 * c + 8) for n, c in zip("bhw", cell, strict=True)},
        )
        for cell in cells
    ]
    return variants, lambda rng: [8 * c + rng.randint(1, 8) for c in rng.choice(cells)]


def nested(count):
    variants = [simple([f"n <= {8 * i + 8}"], b=(1, 64), n=(1, None)) for i in range(count)]
    return variants, buckets(count)[1]


def round_trips(client, kind, hit):
    """The median for 10 variants and for 1,000, from requests that take turns."""
    rng, lookups, times = random.Random(1), {}, {10: [], 1000: []}
    for count in times:
        variants, lookups[count] = kind(count)
        client.call("cache.load", cache=str(count), contracts=variants)
    for _ in range(LOOKUPS):
        for count, taken in times.items():
            sizes = lookups[count](rng)
            sizes[-1] += 0 if hit else 10**6
            params = {"cache": str(count), "request": {"inputs": {"x": sizes}}, "brief": not hit}
            message = line(request("reuse", params))
            start = time.perf_counter()
            client.socket.sendall(message)
            reply = client.stream.readline()
            taken.append(time.perf_counter() - start)
            assert json.loads(reply)["result"]["action"] == ("reuse" if hit else "recompile")
    for count in times:
        client.call("cache.drop", cache=str(count))
    return [statistics.median(taken) * 1e6 for taken in times.values()]


def show_lookups(client):
    print(f"{'Concrete lookup, median round trip':36} {'10':>9} {'1,000':>9} {'ratio':>6}")
    for kind in buckets, grid, nested:
        for hit in True, False:
            few, many = round_trips(client, kind, hit)
            label = f"{kind.__name__}, {'hit' if hit else 'brief miss'}"
            print(f"  {label:34} {few:6.1f} us {many:6.1f} us {many / few:6.2f}")


def original_guards(contract):
    """One compiled function that does what `accepts` does, with the guards as they were."""
    tests = [f"shapes.keys() == {set(contract['inputs'])!r}"]
    tests += [f"len(shapes[{name!r}]) == {len(dims)}" for name, dims in contract["inputs"].items()]
    lines, later, read = [f"if not ({' and '.join(tests)}): return False"], [], set()
    for name, dims in contract["inputs"].items():
        for axis, dim in enumerate(dims):
            size = f"shapes[{name!r}][{axis}]"
            factor, _, symbol = str(dim).rpartition("*")
            if symbol in contract["symbols"].keys() - read:
                read.add(symbol)
                lines.append(f"{symbol} = {size}" + (f"//{factor}" if factor else ""))
                if not factor:
                    continue
            later.append(f"{size} == {dim}")
    for name, spec in contract["symbols"].items():
        later.append(f"{spec['min']} <= {name}" + (f" <= {spec['max']}" if "max" in spec else ""))
    lines.append("return " + " and ".join(f"({test})" for test in later + contract["guards"]))
    source = "import math\ndef accepts(shapes):\n" + "".join(f"    {text}\n" for text in lines)
    return python_functions(source)["accepts"]


def python_ns(function, shapes):
    assert function(shapes)
    timer = timeit.Timer("function(shapes)", globals={"function": function, "shapes": shapes})
    return min(timer.repeat(ROUNDS, 2000)) / 2000 * 1e9


C_TIMER = """
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
bool accepts(const int64_t *const shapes[], const size_t ranks[]);
int main(void) {
    const int64_t *const shapes[] = {SHAPES};
    const size_t ranks[] = {RANKS};
    for (int round = 0; round < ROUNDS; round++) {
        clock_t start = clock();
        for (int i = 0; i < 1000000; i++)
            if (!accepts(shapes, ranks))
                return 1;
        printf("%f\\n", (double)(clock() - start) / CLOCKS_PER_SEC * 1000);
    }
}
"""


def c_ns(code, shapes):
    """The guard is compiled apart from the loop, so that no call can be left out."""
    rows = ",".join("(const int64_t[]){" + ",".join(map(str, s)) + "}" for s in shapes.values())
    ranks = ",".join(str(len(sizes)) for sizes in shapes.values())
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "guard.c").write_text(code)
        pathlib.Path(folder, "timer.c").write_text(C_TIMER)
        defines = [f"-DSHAPES={rows}", f"-DRANKS={ranks}", f"-DROUNDS={ROUNDS}"]
        compiler = os.environ.get("CC", "cc")
        subprocess.run(
            [compiler, "-O2", *defines, "guard.c", "timer.c", "-lm"], cwd=folder, check=True
        )
        return min(map(float, subprocess.check_output("./a.out", cwd=folder).split()))


def show_guards(client):
    print(f"\n{'Recorded contract':28} guards   kept   original     Python        C  C speed-up")
    rows = []
    for case in cases("contracts.jsonl"):
        if not case["id"].endswith(("_auto", "_ranged", "_unbounded")):
            continue
        contract = case["contract"]
        shapes = shapes_of(contract, {n: spec["hint"] for n, spec in contract["symbols"].items()})
        python, c = (client.call("guard", contract=contract, format=f) for f in ("python", "c"))
        row = (
            len(contract["guards"]),
            len(contract["guards"]) - len(c["dropped"]),
            python_ns(original_guards(contract), shapes),
            python_ns(python_functions(python["code"])["accepts"], shapes),
            c_ns(c["code"], shapes),
        )
        rows.append(row)
        show_row(case["id"], row)
    show_row(f"all {len(rows)}", [math.fsum(column) for column in zip(*rows, strict=True)])
    print(f"The least speed-up of the C is {min(row[2] / row[4] for row in rows):.0f}x.")


def show_row(label, row):
    guards, kept, original, python, c = row
    times = f"{original:7.0f} ns {python:7.0f} ns {c:5.1f} ns"
    print(f"  {label:26} {guards:6.0f} {kept:6.0f} {times} {original / c:10.0f}x")


if __name__ == "__main__":
    with Daemon(sys.argv[1], "--timeout-ms", GENEROUS_MS) as daemon:
        connection = daemon.connect()
        show_lookups(connection)
        show_guards(connection)
