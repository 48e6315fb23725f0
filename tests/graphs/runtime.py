"""Holds a model's contract and formulas against ONNX Runtime, at every size in small ranges."""

import contextlib
import itertools
import math
import os
import pickle
import signal

import numpy as np
import onnx
import onnxruntime

import shapeguard

PATIENCE = 20  # seconds, after which the runtime has hung


def session_of(model, optimised=False):
    """Either way buffers are reused, as they are by default."""
    options = onnxruntime.SessionOptions()
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def evaluate(formula, point):
    return eval(str(formula), {"math": math}, dict(point))


def feeds_at(model, point):
    """Floats are positive and differ from one another. Masks are full, and indices are 0."""
    feeds, weights = {}, {weight.name for weight in model.graph.initializer}
    for value in model.graph.input:
        kind = value.type.tensor_type
        shape = [evaluate(dim.dim_param or dim.dim_value, point) for dim in kind.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        data = np.full(shape, dtype.kind not in "iu" or "mask" in value.name, dtype)
        if dtype.kind == "f":
            data *= np.linspace(0.5, 1, data.size, dtype=dtype).reshape(shape)
        if value.name not in weights:
            feeds[value.name] = data.astype(str) if dtype.kind == "O" else data
    return feeds


def agree(a, b, by_chance):
    if not isinstance(a, np.ndarray):
        return len(a) == len(b)
    if by_chance or a.shape != b.shape:
        return a.shape == b.shape
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    scale = np.abs(a[np.isfinite(a)]).max(initial=1)
    return np.allclose(a, b, rtol=0, atol=scale / 200, equal_nan=True)


def shapes_at(model, sessions, point):
    by_chance = any(
        node.op_type.startswith(("Random", "Bern", "Multinomial")) for node in model.graph.node
    )
    plain, optimised = (session.run(None, feeds_at(model, point)) for session in sessions)
    if all(agree(a, b, by_chance) for a, b in zip(plain, optimised, strict=True)):
        return [getattr(out, "shape", None) for out in plain]
    return None


def report_outcomes(model, points, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sessions = None
    signal.alarm(PATIENCE)
    with contextlib.suppress(Exception):  # The runtime's errors have no other common base.
        sessions = [session_of(model, optimised) for optimised in (False, True)]
    for point in points:
        shapes = None
        signal.alarm(PATIENCE)
        with contextlib.suppress(Exception):
            shapes = sessions and shapes_at(model, sessions, point)
        pickle.dump(shapes, pipe)


def outcomes(model, points):
    """The outputs' shapes at each point. They are None where the model does not load, fails,
    crashes or hangs, with optimisations off or by default, or where the two differ."""
    results = []
    while len(results) < len(points):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            with os.fdopen(writer, "wb", buffering=0) as pipe:
                report_outcomes(model, points[len(results) :], pipe)
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            while pipe.peek(1):
                results.append(pickle.load(pipe))
        if os.waitpid(child, 0)[1] and len(results) < len(points):
            results.append(None)
    return results


def box(ranges):
    sides = [range(low, high + 1) for low, high in ranges.values()]
    return [dict(zip(ranges, values, strict=False)) for values in itertools.product(*sides)]


def disagreements(model, ranges, points=None, ties=None, excused=("optimiser",)):
    """Sentences on where shapeguard and the runtime differ, and how many points ran. What the
    `excused` sources need may be refused where the difference does not reach an output."""
    client, source = shapeguard.default_client, model.SerializeToString()
    dims = ranges | (ties or {})
    contract = client.import_model(source, dims=dims)
    described = client.shapes(source, dims=dims)
    problems = [f"unread: {sentence}" for sentence in contract.get("unread", [])]
    from_data = [name for name, s in described["symbols"].items() if s.get("data_dependent")]
    guards = [
        (compile(guard, "", "eval"), origin)
        for guard, origin in zip(
            contract.get("guards", []), contract.get("origins", []), strict=False
        )
        if not any(name in guard for name in from_data)
    ]
    points, accepted = points or box(ranges), []
    results = outcomes(model, points)
    for point, shapes in zip(points, results, strict=False):
        failing = (o for code, o in guards if not eval(code, {"math": math}, dict(point)))
        origin = next(failing, None)
        accepted.append(not origin)
        if (
            origin
            and shapes is not None
            and not origin.get("tolerated")
            and origin["source"] not in excused
        ):
            problems.append(f"{point} runs, but {origin['op']} {origin['action']}")
        elif not origin and shapes is None:
            problems.append(f"{point} FAILS, and is accepted")
        elif not origin:
            for name, shape in zip(described["outputs"], shapes, strict=False):
                dims = described["tensors"][name]
                if shape is None:
                    continue
                if dims is None and len({len(r[0]) for r in results if r}) > 1:
                    continue
                if (
                    dims is None
                    or len(dims) != len(shape)
                    or any(
                        not any(name in str(dim) for name in from_data)
                        and evaluate(dim, point) != size
                        for dim, size in zip(dims, shape, strict=False)
                    )
                ):
                    problems.append(f"{point} GIVES {name} the shape {shape}, and not {dims}")
    if len(points) == len(box(ranges)) and not problems and not from_data:
        status = client.check(source, dims=ranges | (ties or {})).status
        if status != ("ok" if all(accepted) else "violated"):
            problems.append(f"check says {status}")
    return problems, sum(shapes is not None for shapes in results)
