"""An exported program as the bytes of an archive without its weights.

PyTorch's own serialiser writes the graph. `torch.export.save` itself would copy the weights, and
refuses nodes and input types that it has no names for.
"""

from __future__ import annotations

import io
import json
import zipfile
from typing import Any

import torch

from shapeguard._results import Json
from shapeguard.torch._internals import dataclass_to_dict, guards_code, schema, serialize

_MOST_INDICES = 1 << 20
_MOST_FLOATS = 64


def _serialiser(program: torch.export.ExportedProgram) -> Any:
    """One that makes an opaque node, with its outputs, of whatever it cannot write."""
    serialiser: Any = serialize.GraphModuleSerializer(program.graph_signature, [])
    write_node = serialiser.handle_call_function

    def write_any_node(node: torch.fx.Node) -> None:
        try:
            write_node(node)
        except Exception:  # It raises assertions and runtime errors, besides its own.
            value = node.meta.get("val")
            results = [(node.name, value)]
            if isinstance(value, list | tuple):
                results = [(user.name, user.meta.get("val")) for user in node.users]
            known = torch.Tensor | torch.SymInt | torch.SymBool | torch.SymFloat
            serialiser.graph_state.nodes.append(
                schema.Node(
                    target="opaque",
                    inputs=[
                        schema.NamedArgument("", _argument(serialiser, source))
                        for source in node.all_input_nodes
                    ],
                    outputs=[
                        serialiser.serialize_output(name, value)
                        for name, value in results
                        if isinstance(value, known)
                    ],
                    metadata={},
                )
            )

    serialiser.handle_call_function = write_any_node
    return serialiser


def _argument(serialiser: Any, source: torch.fx.Node) -> Any:
    try:
        return serialiser.serialize_input(source)
    except Exception:
        return schema.Argument.create(as_none=True)


def keys_of(spec: Any) -> list[Any] | None:
    """The names of a container's items, if it has any."""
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
    return {"type": spec.type.__name__, "context": keys_of(spec), "children_spec": children}


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(dataclass_to_dict(value), cls=serialize.EnumEncoder))


def _model(program: torch.export.ExportedProgram) -> Json:
    module = _plain(_serialiser(program).serialize(program.graph_module))
    call = program.module_call_graph[0].signature
    assert call is not None
    nesting = json.dumps([1, _tree(call.in_spec)])
    module["module_call_graph"] = [
        {"signature": {"in_spec": nesting, "forward_arg_names": call.forward_arg_names}}
    ]
    return {
        "schema_version": {"major": schema.SCHEMA_VERSION[0]},
        "graph_module": module,
        "range_constraints": _plain(
            serialize.serialize_range_constraints(program.range_constraints)
        ),
        "guards_code": guards_code(program),
    }


def _may_be_indices(value: Any) -> bool:
    if type(value) is not torch.Tensor or value.is_meta or value.layout != torch.strided:
        return False
    return bool(value.numel() <= (_MOST_FLOATS if value.is_floating_point() else _MOST_INDICES))


def archive_of(program: torch.export.ExportedProgram) -> bytes:
    """It has the buffers and constants that are small enough to be indices."""
    buffer = io.BytesIO()
    described: Json = {}
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("models/model.json", json.dumps(_model(program)))
        for name, value in {**dict(program.named_buffers()), **program.constants}.items():
            if not _may_be_indices(value):
                continue
            copy = value.detach().cpu().clone(memory_format=torch.contiguous_format)
            path = f"tensor_{len(described)}"
            described[name] = {
                "path_name": path,
                "tensor_meta": _plain(serialize.serialize_tensor_meta(copy)),
            }
            data = copy.reshape(-1).view(torch.uint8).numpy().tobytes()
            archive.writestr(f"data/constants/{path}", data)
        archive.writestr(
            "data/constants/model_constants_config.json", json.dumps({"config": described})
        )
    return buffer.getvalue()
