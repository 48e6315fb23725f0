"""Contracts of exported programs, read by the same code as .pt2 archives."""

from __future__ import annotations

import json
import subprocess
from typing import Any

import sympy
import torch
from torch.export.graph_signature import InputKind

from shapeguard._client import Client, default_client
from shapeguard._errors import InvalidRequestError
from shapeguard._ranges import Ranges, read_range
from shapeguard._results import Json, Report
from shapeguard.torch._mirror import as_range

_SCHEMA_MAJOR = 8


def _size(size: Any) -> Json:
    if isinstance(size, int):
        return {"as_int": size}
    hint = size.node.hint
    described = {"as_int": hint} if type(hint) is int else None
    return {"as_expr": {"expr_str": sympy.srepr(size.node.expr), "hint": described}}


def _graph(module: torch.fx.GraphModule) -> Json:
    tensors, integers, truths, nodes = {}, {}, {}, []
    for node in module.graph.nodes:
        value = node.meta.get("val")
        if isinstance(value, torch.Tensor):
            named = node.op == "placeholder" or any(
                not isinstance(size, int) and size.node.expr.is_Symbol for size in value.shape
            )
            if named:
                tensors[node.name] = {"sizes": [_size(size) for size in value.shape]}
        elif isinstance(value, torch.SymInt):
            if node.op == "placeholder" or value.node.expr.is_Symbol:
                integers[node.name] = _size(value)
        elif node.target is torch.ops.aten._assert_scalar.default:
            truth = getattr(node.args[0], "meta", {}).get("val", node.args[0])
            if isinstance(truth, bool | torch.SymBool):
                truths[node.name] = {"as_bool": truth} if isinstance(truth, bool) else _size(truth)
            argument = {"as_sym_bool": {"as_name": node.name}}
            nodes.append({"target": f"torch.ops.{node.target}", "inputs": [{"arg": argument}]})
    for child in module.children():
        if isinstance(child, torch.fx.GraphModule):
            nodes.append({"inputs": [{"arg": {"as_graph": {"graph": _graph(child)}}}]})
    return {
        "nodes": nodes,
        "tensor_values": tensors,
        "sym_int_values": integers,
        "sym_bool_values": truths,
    }


def _keys(spec: Any) -> list[Any] | None:
    context = spec.context
    if isinstance(context, dict):  # a TensorDict
        context = context.get("keys")
    elif spec.type.__name__ == "defaultdict":
        context = context[1]
    context = getattr(context, "_fields", context)
    if isinstance(context, list | tuple) and context and isinstance(context[0], list):
        context = context[0]  # a dataclass
    return [str(key) for key in context] if isinstance(context, list | tuple) else None


def _tree(spec: Any) -> Json:
    if spec.is_leaf():
        return {}
    children = [_tree(child) for child in spec.children()]
    return {"type": spec.type.__name__, "context": _keys(spec), "children_spec": children}


def _describe(program: torch.export.ExportedProgram) -> Json:
    """The part of an archive's model.json that a contract needs. `torch.export.save` would copy
    the weights, and fails on graphs and input types that it has no names for."""
    graph = _graph(program.graph_module)
    specs = []
    for spec in program.graph_signature.input_specs:
        if spec.kind == InputKind.USER_INPUT:
            name, argument = spec.arg.name, {}
            if name in graph["tensor_values"]:
                argument = {"as_tensor": {"name": name}}
            elif name in graph["sym_int_values"]:
                argument = {"as_sym_int": {"as_name": name}}
            specs.append({"user_input": {"arg": argument}})
    call = program.module_call_graph[0].signature
    signature = {
        "in_spec": json.dumps([1, _tree(call.in_spec)]),
        "forward_arg_names": call.forward_arg_names,
    }
    return {
        "schema_version": {"major": _SCHEMA_MAJOR},
        "graph_module": {
            "graph": graph,
            "signature": {"input_specs": specs},
            "module_call_graph": [{"signature": signature}],
        },
        "range_constraints": {
            str(size): dict(zip(("min_val", "max_val"), as_range(values), strict=True))
            for size, values in program.range_constraints.items()
        },
        "guards_code": getattr(program, "_guards_code", None),
    }


def contract(
    program: torch.export.ExportedProgram,
    dims: Ranges | None = None,
    *,
    client: Client | None = None,
) -> Json:
    """The contract that `shapeguard import` gives for the program's archive.

    `dims` gives the intended ranges, such as `{"x.0": (4, 64)}`. With `Dim.AUTO` or `Dim.DYNAMIC`
    the program has only the ranges that tracing left.
    """
    if not isinstance(program, torch.export.ExportedProgram):
        raise TypeError(f"expected what torch.export.export returns, not {type(program).__name__}")
    flags = []
    for name, spec in (dims or {}).items():
        low, high = read_range(name, spec)
        flags.append(f"--dim={name}={low}..{'' if high is None else high}")
    run = subprocess.run(
        [(client or default_client).program, "import", *flags, "-"],
        input=json.dumps(_describe(program)).encode(),
        capture_output=True,
        check=False,
    )
    if not run.stdout:
        message = run.stderr.decode(errors="replace").strip()
        raise InvalidRequestError(message.split("standard input: ")[-1].removeprefix("error: "))
    result: Json = json.loads(run.stdout)
    return result


def check(
    program: torch.export.ExportedProgram,
    dims: Ranges | None = None,
    *,
    client: Client | None = None,
    timeout_ms: int = 10_000,
) -> Report:
    """Does the program take every size that it declares, or that `dims` says it should?

    `assert check(program)` fails unless that is proved, and shows the failing sizes.
    """
    client = client or default_client
    return client.check(contract(program, dims, client=client), timeout_ms=timeout_ms)
