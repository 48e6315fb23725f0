"""Holds a model's contract and formulas against ONNX Runtime, at every size in small ranges."""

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


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_reuse = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def evaluate(formula, point):
    return eval(str(formula), {"math": math}, dict(point))


def feeds_at(model, point, fill):
    feeds = {}
    for value in model.graph.input:
        kind = value.type.tensor_type
        shape = [evaluate(dim.dim_param or dim.dim_value, point) for dim in kind.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        is_index = dtype.kind in "iu" and "mask" not in value.name
        feeds[value.name] = np.full(shape, 0 if is_index else fill, dtype)
    return feeds


def outcomes(model, points, fill=1):
    """The outputs' shapes at each point, or None where it fails, crashes or hangs."""
    session, results = session_of(model), []
    while len(results) < len(points):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            with os.fdopen(writer, "wb", buffering=0) as pipe:
                for point in points[len(results) :]:
                    signal.alarm(PATIENCE)
                    try:
                        shapes = [
                            out.shape for out in session.run(None, feeds_at(model, point, fill))
                        ]
                    except Exception:  # The runtime's errors have no other common base.
                        shapes = None
                    pickle.dump(shapes, pipe)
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


def disagreements(model, ranges, points=None):
    """Sentences on where shapeguard and the runtime differ, and how many points ran."""
    client, source = shapeguard.default_client, model.SerializeToString()
    contract = client.import_model(source, dims=ranges)
    described = client.shapes(source, dims=ranges)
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
        ):
            problems.append(f"{point} runs, but {origin['op']} {origin['action']}")
        elif not origin and shapes is None:
            problems.append(f"{point} FAILS, and is accepted")
        elif not origin:
            for name, shape in zip(described["outputs"], shapes, strict=False):
                dims = described["tensors"][name]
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
        status = client.check(source, dims=ranges).status
        if status != ("ok" if all(accepted) else "violated"):
            problems.append(f"check says {status}")
    return problems, sum(shapes is not None for shapes in results)
