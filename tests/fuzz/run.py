"""Runs the fuzz targets from seeds made of the test cases. `./dev fuzz` builds them and calls this.

A failing input is left in BUILD/fuzz/, and the target replays it when given its path.
"""

import argparse
import gzip
import json
import pathlib
import random
import re
import subprocess
import sys
import zipfile

TESTS = pathlib.Path(__file__).resolve().parents[1]


def cases(name):
    with (gzip.open if name.endswith(".gz") else open)(TESTS / "cases" / name, "rt") as lines:
        return [json.loads(line) for line in lines]


def expressions():
    texts = [case["text"] for case in cases("spellings.jsonl")] + ["VR[2, int_oo]"]
    for case in cases("recorded.jsonl.gz")[::25]:
        texts += [re.sub(r"\b[a-z]\d+\b", "s0", case[key]) for key in ("expr", "sympy")]
    texts += 15 * ["a > 0 && !b ? (int64_t)(a * 0.5) / -2LL : ~b % 010", "a floordiv 2 + b mod 3"]
    return [bytes([i % 15]) + text.encode() for i, text in enumerate(texts)]


def streams():
    calls = [("check", {"contract": case["contract"]}) for case in cases("contracts.jsonl")[::4]]
    for case in cases("reuse.jsonl")[::3]:
        params = {key: case[key] for key in ("compiled", "request")}
        calls += [("reuse", params), ("coverage", params)]
    for page in (TESTS.parent / "docs").glob("*.md"):
        examples = re.findall(r"^--> (\S+) (\{.*\})$", page.read_text(), re.MULTILINE)
        calls += [(method, json.loads(params)) for method, params in examples]
    messages = [{"jsonrpc": "2.0", "id": 1, "method": m, "params": p} for m, p in calls]
    texts = [json.dumps(message).encode() for message in [*messages, messages[-3:]]]
    framed = [b"Content-Length: %d\r\n\r\n%s" % (len(text), text) for text in texts[::5]]
    return [b"\7" + text + b"\n" + text for text in texts + framed]


def contracts():
    texts = [json.dumps(case["contract"], indent=1) for case in cases("contracts.jsonl")]
    encodings = ["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-8"]
    seeds = [bytes([i % 3]) + text.encode(encodings[i % 5]) for i, text in enumerate(texts)]
    return [*seeds, b"\3x.0=4..64\ny.shape[1]=2..\n", b"\3--minShapes=x:1x3 --maxShapes=x:8x3"]


def archives():
    """A checksum stops most changes to an archive, so its program is a seed by itself too."""
    seeds = []
    for path in sorted((TESTS / "fixtures" / "archives").rglob("*.pt2")):
        with zipfile.ZipFile(path) as archive:
            programs = [name for name in archive.namelist() if re.search(r"models/.*json$", name)]
            seeds += [path.read_bytes(), *map(archive.read, programs)]
    return [bytes([i % 3]) + seed for i, seed in enumerate(seeds)]


def graphs():
    with zipfile.ZipFile(TESTS / "fixtures" / "graphs" / "seeds.zip") as archive:
        seeds = [*map(archive.read, archive.namelist())]
    seeds.append((TESTS.parent / "docs" / "examples" / "unet.onnx").read_bytes())
    return [b"\0" + seed for seed in seeds]


def messages():
    others = [
        b"while running Concat node. Name:'c' Status Message: Invalid input shape: {2,2}",
        b"Got invalid dimensions for input: x for the following indices index: 0 Got: 2",
        b"[TRT] [E] IShuffleLayer /Reshape: reshape would change volume 12 to 8",
        b"Symbolic dimension comparison 'mod(a, 4)' > 'floordiv(a^2, 9)' is inconclusive.",
        b"add got incompatible shapes for broadcasting: (a, 3), (b, 3).",
    ]
    paths = sorted((TESTS / "fixtures" / "messages").rglob("*.txt"))
    return [*(path.read_bytes() for path in paths), *others]


def choices():
    rng = random.Random(1)
    return [rng.randbytes(48) for _ in range(200)]


# The program, its seeds, and the longest input.
TARGETS = {
    "expression": ("fuzz_expression", expressions, 1024),
    "stream": ("fuzz_stream", streams, 4096),
    "contract": ("fuzz_file", contracts, 4096),
    "archive": ("fuzz_file", archives, 32768),
    "onnx": ("fuzz_file", graphs, 8192),
    "message": ("fuzz_message", messages, 8192),
    "differential": ("fuzz_differential", choices, 96),
}


def run(name, build, seconds, seed):
    program, make_seeds, longest = TARGETS[name]
    corpus = build / "fuzz" / name
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = make_seeds()
    assert seeds, f"{name} has no seeds"
    for i, data in enumerate(seeds):
        (corpus / f"seed-{i}").write_bytes(data)
    flags = [f"-max_total_time={seconds}", f"-seed={seed}", f"-max_len={longest}", "-timeout=60"]
    command = [build / "tests" / "fuzz" / program, corpus, f"-artifact_prefix={corpus}-", *flags]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    lines = done.stderr.splitlines()
    print(f"{name}:", "\n".join(lines[-60:] if done.returncode else lines[-1:]), flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="0 is a random one")
    options = parser.parse_intermixed_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(unknown)}")
    names = options.targets or TARGETS
    passed = [run(name, options.build, options.seconds, options.seed) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
