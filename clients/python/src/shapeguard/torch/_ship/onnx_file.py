"""One ONNX file for a whole range.

Each program is traced again over what it serves, with PyTorch's ONNX exporter as the lowering. So
the guards that the exporter adds, and would drop, are proved or covered like any other.
"""

from __future__ import annotations

import importlib.util
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from onnx_ir.passes import common as passes  # type: ignore[import-not-found]
from onnxscript import ir  # type: ignore[import-not-found]
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind

from shapeguard._client import Client
from shapeguard._results import Json
from shapeguard.covering import ExportError, Space, cover, onnx_graph
from shapeguard.torch._assist.block import assist
from shapeguard.torch._check.archive import keys_of
from shapeguard.torch._export.replay import Replay
from shapeguard.torch._export.tracer import Exporter, Lowered
from shapeguard.torch._export.tracing import user_inputs, user_outputs
from shapeguard.torch._internals import pytree
from shapeguard.torch._ranges.declared import Declared
from shapeguard.torch._ranges.samples import Samples
from shapeguard.torch._ship import onnx_recurrent, onnx_sizes
from shapeguard.torch._ship.onnx_respelling import Respelling
from shapeguard.torch._ship.saving import replacing

_MOST_BYTES = 15 << 27  # of weights in the file itself, since protobuf ends at 2 GiB
_PLACING = "coordinate_transformation_mode"
_INNER_POINTS = 12  # since the exporter's faults need not lie at the edges

_TIDYING = ir.passes.Sequential(
    passes.InlinePass(),
    passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
    passes.LiftSubgraphInitializersToMainGraphPass(),
    passes.DeduplicateInitializersPass(),
    passes.CommonSubexpressionEliminationPass(),
    passes.RemoveUnusedNodesPass(),
    passes.RemoveUnusedFunctionsPass(),
    passes.RemoveUnusedOpsetsPass(),
)


class _Flat(Replay):
    """A program as a model that takes and gives only what the ONNX graph does. `positions` are
    those inputs' among the leaves of the program's arguments. Only a trace sees the operators
    respelt, so the file is held against the program itself."""

    def __init__(self, program: ExportedProgram, positions: Sequence[int]) -> None:
        super().__init__(program)
        _refuse_writes(program)
        self._positions = positions
        self._constants = [None if _is_output(own) else own for own in user_inputs(program)]
        self._are_outputs = [*map(_is_output, user_outputs(program))]

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        given = dict(zip(self._positions, inputs, strict=True))
        results = self.results(
            (given.get(at, constant) for at, constant in enumerate(self._constants)),
            Respelling if torch.compiler.is_exporting() else torch.fx.Interpreter,
        )
        return tuple(itertools.compress(results, self._are_outputs))


class _Converted:
    """One program's ONNX model. Once the whole file has a `session`, `module()` runs that."""

    session: Any

    def __init__(self, program: ExportedProgram, opset_version: int | None) -> None:
        # The exporter's optimiser would copy weights, and not all of its rewrites keep the result:
        # it takes `n + arange(1)` for the scalar `n`.
        result = torch.onnx.export(
            program,
            dynamo=True,
            opset_version=opset_version,
            verbose=False,
            optimize=False,
            custom_translation_table=onnx_sizes.translations()
            | onnx_recurrent.translations(program),
        )
        _amend(_TIDYING(result.model).model.graph)
        _refuse_writes(result.exported_program)
        self.model, self._outputs = result.model, user_outputs(program)

    def module(self) -> Any:
        def run(*inputs: Any) -> list[Any]:
            places = zip(self.session.get_inputs(), inputs, strict=True)
            feed = {place.name: torch.as_tensor(own).numpy(force=True) for place, own in places}
            return [
                torch.from_numpy(found) if isinstance(like, torch.Tensor) else found.item()
                for found, like in zip(self.session.run(None, feed), self._outputs, strict=True)
            ]

        return run


def _amend(graph: Any) -> None:
    """Not every runtime has CastLike, and ONNX Runtime cannot fold it. Despite its name,
    `pytorch_half_pixel` makes an axis of 1 from the first place, where PyTorch takes the middle.
    PyTorch's antialiasing ignores what lies outside the image, and has a cubic of its own."""
    for node in list(ir.traversal.RecursiveGraphIterator(graph)):
        if _PLACING in node.attributes and node.attributes[_PLACING].value == "pytorch_half_pixel":
            node.attributes[_PLACING] = ir.AttrString(_PLACING, "half_pixel")
        if node.op_type == "Resize" and node.attributes.get_int("antialias"):
            node.attributes["exclude_outside"] = ir.AttrInt64("exclude_outside", 1)
            node.attributes["cubic_coeff_a"] = ir.AttrFloat32("cubic_coeff_a", -0.5)
        if node.op_type == "CastLike" and (kind := node.inputs[1].dtype) is not None:
            cast = ir.node("Cast", node.inputs[:1], {"to": kind}, name=node.name)
            ir.convenience.replace_nodes_and_values(
                node.graph, node, [node], [cast], node.outputs, cast.outputs
            )


def _refuse_writes(program: ExportedProgram) -> None:
    for spec in program.graph_signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise ExportError(f"the model writes to {spec.target}, which an ONNX file cannot")


def _is_output(value: Any) -> bool:
    return isinstance(value, torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool)


def _paths(spec: Any) -> Iterator[list[str]]:
    if spec.is_leaf():
        yield []
        return
    keys = keys_of(spec)
    for index, child in enumerate(spec.children()):
        key = keys[index] if keys and len(keys) == spec.num_children else str(index)
        yield from ([key, *rest] for rest in _paths(child))


def _output_names(program: ExportedProgram, inputs: Json) -> list[str]:
    """`logits` for an item of a dict, and else `output` with the way to it."""
    pairs = zip(_paths(program.call_spec.out_spec), user_outputs(program), strict=True)
    paths = [path for path, value in pairs if _is_output(value)]
    return [
        ".".join(
            path
            if path and not path[0].isdigit() and ".".join(path) not in inputs
            else ["output", *path]
        )
        for path in paths
    ]


def _session(path: str) -> Any:
    import onnxruntime  # type: ignore[import-not-found]

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def write(
    path: str | os.PathLike[str],
    programs: Sequence[ExportedProgram],
    manifest: Json,
    client: Client,
    timeout_ms: int,
    opset_version: int | None,
    allow: Sequence[str],
) -> None:
    space, leaves = Space(client, manifest["declared"], None, timeout_ms), manifest["leaves"]
    parts, branches = [], []
    for program, entry in zip(programs, manifest["programs"], strict=True):
        module, example = (
            _Flat(program, [*leaves.values()]),
            pytree.tree_leaves(program.example_inputs),
        )
        inputs = tuple(example[at] for at in leaves.values())
        served = [(text, None) for text in entry["contract"]["guards"]]
        declared = Declared.of_space(module, inputs, space, served)
        exporter = Exporter(
            declared.space(client, timeout_ms),
            declared,
            Samples(declared, None),
            {},
            lambda own: Lowered(own, _Converted(own, opset_version)),
        )
        with assist(client):
            parts.append((exporter, cover(exporter, verify=False, quiet=True)))
        for item in parts[-1][1].served:
            conditions = space.pruned(
                [*served, *((declared.in_space(text), None) for text, _ in item.conditions)]
            )
            shapes = exporter.output_sizes(item.program)
            sizes = [[size and declared.in_space(size) for size in shape] for shape in shapes]
            branches.append(onnx_graph.Branch(item.program.product.model, conditions, sizes))
    scalars = {name for name, own in zip(leaves, inputs, strict=True) if isinstance(own, int)}
    model = onnx_graph.joined(space, branches, _output_names(programs[0], leaves), scalars)
    is_large = (
        sum(own.const_value.nbytes for own in model.graph.initializers.values()) > _MOST_BYTES
    )
    with replacing(path) as draft:
        beside = f"{os.path.basename(draft)}.data" if is_large else None
        ir.save(model, draft, format="protobuf", external_data=beside)
        report = client.check(draft, timeout_ms=timeout_ms, allow=[*allow])
        if not report:
            error = ExportError(f"{path} is not written, since `check` finds it {report}")
            error.data = report.json
            raise error
        if importlib.util.find_spec("onnxruntime"):
            session = _session(draft)
            for exporter, found in parts:
                for made in found.programs:
                    made.product.session = session
                found.verify(exporter, inner=_INNER_POINTS)
