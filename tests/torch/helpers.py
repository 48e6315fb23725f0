"""Exporting plain functions, and comparing the result with running them."""

import torch
from torch.export import Dim


def rows(count):
    return torch.randn(count, 2, generator=torch.Generator().manual_seed(count))


def mask(count, selected):
    return torch.arange(count) < selected


def module_of(function):
    """A module whose arguments are called x, y and z."""
    forwards = {
        1: lambda _, x: function(x),
        2: lambda _, x, y: function(x, y),
        3: lambda _, x, y, z: function(x, y, z),
    }
    return type("Model", (torch.nn.Module,), {"forward": forwards[function.__code__.co_argcount]})()


def export(function, args, dims, **options):
    shapes = tuple({0: dim} for dim in dims)
    return torch.export.export(module_of(function), args, dynamic_shapes=shapes, **options)


def export_rows(function, low, high, example, **options):
    return export(function, (rows(example),), [Dim("n", min=low, max=high)], **options)


def export_masked(function, **options):
    n = Dim("n", min=3, max=20)
    return export(function, (rows(12), mask(12, 8)), [n, n], **options)


def assert_same(module, function, *args):
    """Inputs that the function's own checks refuse must be refused by the module too."""
    try:
        expected = function(*args)
    except RuntimeError:
        try:
            module(*args)
        except (RuntimeError, AssertionError):
            return
        raise AssertionError(f"shapes {[x.shape for x in args]} were not refused") from None
    torch.testing.assert_close(module(*args), expected)


def assert_same_on_masks(module, function):
    for count in 3, 8, 20:
        for selected in range(count + 1):
            assert_same(module, function, rows(count), mask(count, selected))
