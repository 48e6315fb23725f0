"""Runs emitted guards: Python by `exec`, C as a shared library, and JSON by an interpreter."""

import ctypes
import functools
import json
import math
import operator
import os
import subprocess
import tempfile

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
TRAPS = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
ABSENT = 2**64 - 1


def python_functions(code):
    names = {}
    exec(code, names)
    return names


def compile_c(code, *flags, compiler=None):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "guard.so")
        command = [compiler or os.environ.get("CC", "cc"), *WARNINGS, "-shared", "-fPIC"]
        command += [*(flags or ["-std=c99", "-xc", *TRAPS]), "-", "-o", path, "-lm"]
        run = subprocess.run(command, input=code, text=True, capture_output=True)
        assert run.returncode == 0, run.stderr + code
        return ctypes.CDLL(path)


def c_rows(rows):
    arrays = [(ctypes.c_int64 * len(row))(*row) for row in rows]
    return (ctypes.POINTER(ctypes.c_int64) * len(arrays))(*arrays)


def c_ranks(order, shapes):
    return (ctypes.c_size_t * len(order))(
        *(len(shapes[n]) if n in shapes else ABSENT for n in order)
    )


def c_function(library, name, order, result=ctypes.c_bool):
    """Takes shapes, as the emitted Python does."""
    function = library[name]
    function.restype = result
    return lambda shapes: function(
        c_rows([shapes.get(n, ()) for n in order]), c_ranks(order, shapes)
    )


def c_contains(library, name, order):
    function = library[name]
    function.restype = ctypes.c_bool

    def contains(box):
        ends = (c_rows([[span[end] for span in box[n]] for n in order]) for end in (0, 1))
        return function(*ends, c_ranks(order, box))

    return contains


NAMED = {"bitand": operator.and_, "bitor": operator.or_, "bitxor": operator.xor, "float": float}
NAMED.update({"not": operator.not_, "min": min, "max": max, "round": round})
NAMED["bit_length"] = int.bit_length


def step_value(form, index, shapes):
    step = form["steps"][index]
    op = step["op"]
    if op == "size":
        return shapes[form["inputs"][step["input"]]["name"]][step["axis"]]
    if "value" in step:
        return step["value"]
    args = (step_value(form, arg, shapes) for arg in step["args"])
    if op == "if":
        return step_value(form, step["args"][1 if next(args) else 2], shapes)
    if op in ("and", "or"):
        for value in args:
            if bool(value) == (op == "or"):
                break
        return value
    function = NAMED.get(op) or getattr(operator, op, None) or getattr(math, op)
    return function(*args) if len(step["args"]) == 1 else functools.reduce(function, args)


def json_accepts(form, shapes):
    if {i["name"]: len(i["dims"]) for i in form["inputs"]} != {
        n: len(s) for n, s in shapes.items()
    }:
        return False
    for given in form["inputs"]:
        for dim, size in zip(given["dims"], shapes[given["name"]], strict=True):
            if not dim["min"] <= size <= dim.get("max", size):
                return False
            if size % dim.get("modulus", 1) != dim.get("remainder", 0):
                return False
    try:
        return all(step_value(form, test, shapes) for test in form["tests"])
    except (ArithmeticError, TypeError, ValueError):
        return False


def load(language, code, order):
    """`accepts` and `contains`, which the JSON form does not have."""
    if language == "json":
        return functools.partial(json_accepts, json.loads(code)), None
    if language == "python":
        functions = python_functions(code)
        return functions["accepts"], functions["contains"]
    library = compile_c(code)
    return c_function(library, "accepts", order), c_contains(library, "contains", order)
