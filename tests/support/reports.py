"""Contract files with each outcome of `shapeguard check`."""

import json

from support.contracts import simple

HOSTILE = 'a <&">\x1b#é.json'
MARKUP = "]]><b a=\"'>&\x1b[2J\n::error::{0} [link](http://x) \uffff"
CONTRACTS = {
    "ok.json": simple(["n//2 <= n"], n=(4, 64, 8)),
    "violated.json": simple(["n >= 0", "n*n <= 1000"], n=(4, 64, 8)),
    "unproved.json": {**simple(n=(4, 64, 8)), "unread": ["f(n)"]},
    "broken.json": simple(["n +"], n=(4, 64, 8)),
    "example.json": simple(["n == 4"], n=(4, 64, 80)),
    HOSTILE: {
        **simple(["n > 4"], {MARKUP: ["n"]}, n=(4, 64, 8)),
        "notes": MARKUP,
        "unread": MARKUP,
    },
}


def write_files(folder):
    for name, contract in CONTRACTS.items():
        (folder / name).write_text(json.dumps(contract, indent=1))
