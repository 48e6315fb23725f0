"""PyTorch accepts the `Dim` lines of a fix, and the program then runs at every size they allow."""

import pytest
import torch
from support.contracts import all_hold, points_of, shapes_of, simple


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def table(rows):
    return torch.arange(3.0 * rows).view(rows, 3)


ROWS = {"x": ["n", 3], "y": [1, 3]}
BOTH = {"x": ["n", 3], "y": ["m", 3]}
PROGRAMS = {
    "bound": (lambda x, y: x + table(32)[: x.shape[0]], simple(["n <= 32"], ROWS, n=(4, 64, 13))),
    "even": (lambda x, y: x[0::2] + x[1::2], simple(["n % 2 == 0"], ROWS, n=(4, 64, 12))),
    "open": (lambda x, y: x[0::2] + x[1::2], simple(["n % 2 == 0"], ROWS, n=(4, None, 12))),
    "odd": (lambda x, y: x[:-1:2] + x[1::2] + x[2::2], simple(["n % 2 == 1"], ROWS, n=(5, 64, 13))),
    "one block": (
        lambda x, y: x * 2 if x.shape[0] % 8 == 0 else x,
        simple(["n % 8 == 0"], ROWS, n=(8, 64, 8)),
    ),
    "pinned": (lambda x, y: x.reshape(len(x) * 3), simple(["n == 13"], ROWS, n=(4, 64, 13))),
    "equal": (lambda x, y: x + y, simple(["n == m"], BOTH, n=(4, 24, 7), m=(2, 20, 7))),
    "shorter": (lambda x, y: x[1:] + y, simple(["n - 1 == m"], BOTH, n=(4, 24, 8), m=(2, 20, 7))),
    "tie and modulus": (
        lambda x, y: x[0::2] + x[1::2] + y[0::4],
        simple(["n % 2 == 0", "m == 2*n"], BOTH, n=(4, 24, 8), m=(2, 40, 16)),
    ),
    "sum": (
        lambda x, y: torch.cat([x, y]) + table(32)[: x.shape[0] + y.shape[0]],
        simple(["n + m <= 31"], BOTH, n=(4, 24, 7), m=(4, 24, 12)),
    ),
    "derived": (
        lambda x, y: x[0::4] + x[2::4] + y,
        simple(["n % 2 == 0"], {"x": ["2*n", 3], "y": [1, 3]}, n=(4, 40, 6)),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_pytorch_accepts_the_fix(client, name):
    function, contract = PROGRAMS[name]
    fix = client.call("check", contract=contract)["fix"]
    names = {"Dim": torch.export.Dim}
    exec("\n".join(fix["dims"]), names)

    def inputs(point):
        return tuple(table(rows) for rows, _ in shapes_of(contract, point).values())

    example = inputs({name: spec["hint"] for name, spec in contract["symbols"].items()})
    exported = torch.export.export(Model(function), example, dynamic_shapes=names["dynamic_shapes"])
    module = exported.module()
    bounded = {name: {"max": 64, **spec} for name, spec in contract["symbols"].items()}
    points = [
        p for p in points_of({**contract, "symbols": bounded}) if all_hold([fix["summary"]], p)
    ]
    assert points
    for point in points:
        torch.testing.assert_close(module(*inputs(point)), function(*inputs(point)))
