"""Includes point one way: down the layers, and never in a circle between folders."""

import graphlib
import re
from collections import defaultdict

from support.daemon import ROOT

LAYERS = ["include", "solver", "guards", "server", "clients"]


def includes():
    """Each folder of C, with the other folders that it includes from."""
    used = defaultdict(set)
    for layer in LAYERS:
        for source in (ROOT / layer).rglob("*.[ch]"):
            folder = source.parent.relative_to(ROOT).as_posix()
            for other in re.findall(r'^#include "([^"]+)/[^/"]+"', source.read_text(), re.M):
                if other != folder and (ROOT / other).is_dir():
                    used[folder].add(other)
    return used


def test_no_layer_includes_one_above_it():
    def height(folder):
        return LAYERS.index(folder.split("/")[0])

    pairs = [(folder, other) for folder, others in includes().items() for other in others]
    assert [pair for pair in pairs if height(pair[1]) > height(pair[0])] == []


def test_no_folders_include_one_another():
    order = list(graphlib.TopologicalSorter(includes()).static_order())  # or raises with the circle
    assert order.index("guards/bytes") < order.index("guards/formats") < order.index("guards/read")
