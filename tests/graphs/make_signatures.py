"""Writes the table of operators' signatures from what ONNX Runtime's builds say of themselves.

Usage: make_signatures.py PYTHON...    each with another ONNX Runtime, the oldest first

guards/graph/onnx/load/signature.h explains the rows.
"""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "guards" / "graph" / "onnx"
DOMAINS = {"SG_ONNX_OPERATORS": "", "SG_RUNTIME_OPERATORS": "com.microsoft"}
DOMAINS["SG_LEARNING_OPERATORS"] = "ai.onnx.ml"
OLDEST_OPSET, NEWEST_OPSET = 7, 27
ELEMENTS = """float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64
    complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4
    float4e2m1 float8e8m0 uint2 int2"""
LETTERS = dict(
    zip([*ELEMENTS.split(), "seq", "optional", "map"], "fBbSsiltohdILcCg1234567890qpm", strict=True)
)
ATTRIBUTES = dict(zip(range(1, 15), "fistgFISTGxXyY", strict=True))
# These run as functions whose nodes only move elements, so they take every type.
MOVERS = {"CastLike", "CenterCropPad", "Constant", "SequenceMap"}


def letters(types):
    found = set()
    for text in types:
        outer, inner = re.match(r"(\w+)\((\w+)", text).groups()
        found.add(LETTERS.get(inner if outer == "tensor" else outer))
    return "".join(letter for letter in LETTERS.values() if letter in found)


def merged(kernels):
    """Joins the kernels that differ in one variable's types, until none do."""
    for a in kernels:
        for b in kernels:
            if a != b and sum(x != y for x, y in zip(a, b, strict=True)) == 1:
                both = tuple(
                    "".join(c for c in LETTERS.values() if c in x + y)
                    for x, y in zip(a, b, strict=True)
                )
                return merged([both if k == a else k for k in kernels if k != b])
    return sorted(set(kernels))


def variable(parameter):
    """ONNX's own schemas and the runtime's spell it differently."""
    return getattr(parameter, "type_str", None) or parameter.typeStr


def row_of(schema, kernels, has_function):
    names, types = {}, []

    def operand(parameter):
        if variable(parameter) not in names:
            names[variable(parameter)] = len(types)
            types.append(letters(parameter.types))
        option = {"Single": "", "Optional": "?"}.get(parameter.option.name)
        if option is None:
            option = "*" if parameter.isHomogeneous else "&"
        return chr(ord("A") + names[variable(parameter)]) + option

    inputs, outputs = list(map(operand, schema.inputs)), list(map(operand, schema.outputs))
    places = {p.name: names[variable(p)] for p in (*schema.inputs, *schema.outputs)} | names
    found = set()
    for kernel in kernels:
        first, last = kernel.version_range
        # A kernel with an open range serves only the version that it starts at.
        is_open = last > NEWEST_OPSET and schema.since_version < NEWEST_OPSET
        if first <= schema.since_version <= (first if is_open else last):
            own = dict(enumerate(types))
            for name, taken in kernel.type_constraints.items():
                if name in places:
                    own[places[name]] = "".join(c for c in letters(taken) if c in own[places[name]])
            found.add(tuple(own.values()))
    if schema.name in MOVERS:
        found = {tuple(types)}
    elif has_function and not found:
        found = {tuple(re.sub("[dg]", "", own) for own in types)}
    attributes = [
        f"{name}:{ATTRIBUTES[int(attribute.type)]}{'!' * attribute.required}"
        for name, attribute in sorted(schema.attributes.items())
    ]
    return {
        "inputs": inputs,
        "outputs": outputs,
        "attributes": attributes,
        "types": types,
        "kernels": [",".join(kernel) for kernel in merged(sorted(k for k in found if all(k)))],
        "flags": "x" * schema.deprecated + "f" * has_function,
    }


def rows_here():
    """The rows of this Python's runtime, for the operators that have a rule."""
    import onnx
    from onnxruntime.capi import _pybind_state as runtime

    wanted, functions = set(), set()
    for block in (FOLDER / "operators.h").read_text().split("#define "):
        if (domain := DOMAINS.get(block.partition("(")[0])) is not None:
            wanted |= {(domain, name) for name in re.findall(r"OP\((\w+),", block)}
    for own in onnx.defs.get_all_schemas_with_history():
        if own.has_function or own.has_context_dependent_function:
            functions.add((own.domain, own.name, own.since_version))
    kernels = [k for k in runtime.get_all_opkernel_def() if k.provider == "CPUExecutionProvider"]
    schemas = runtime.get_all_operator_schema()
    if onnx.defs.onnx_opset_version() >= NEWEST_OPSET:
        schemas += [s for s in onnx.defs.get_all_schemas() if s.since_version == NEWEST_OPSET]
    return {
        f"{s.domain} {s.name} {s.since_version}": row_of(
            s,
            [k for k in kernels if (k.domain, k.op_name) == (s.domain, s.name)],
            (s.domain, s.name, s.since_version) in functions,
        )
        for s in schemas
        if (s.domain, s.name) in wanted
    }


def line_of(key, versions):
    """What only a newer runtime has gets a `+`."""
    domain, name, since = key
    old, new = versions[0], versions[-1]

    def marked(member, is_old):
        return " ".join(
            ("" if is_old(i, item) else "+") + item for i, item in enumerate(new[member])
        )

    same_letters = all(
        a[0] == b[0] for m in ("inputs", "outputs") for a, b in zip(old[m], new[m], strict=False)
    )
    kernels = old["kernels"] if same_letters else renamed(old, new)
    names = {item.partition(":")[0] for item in old["attributes"]}
    columns = [
        marked("inputs", lambda i, _: i < len(old["inputs"])),
        marked("outputs", lambda i, _: i < len(old["outputs"])),
        marked("attributes", lambda _, item: item.partition(":")[0] in names),
        ",".join(new["types"]),
        " ".join([*kernels, *(f"+{k}" for k in new["kernels"] if k not in kernels)]),
        new["flags"],
    ]
    return f'{{"{domain}", "{name}", {since}, {", ".join(map(json.dumps, columns))}}},'


def parsed(line):
    return json.loads(f"[{line[1:-2]}]")


def renamed(old, new):
    """The older runtime's kernels, for the newer one's variables."""
    sources = {
        ord(b[0]) - ord("A"): ord(a[0]) - ord("A")
        for member in ("outputs", "inputs")
        for a, b in zip(old[member], new[member], strict=False)
    }
    return [
        ",".join(
            kernel.split(",")[sources[i]] if i in sources else own
            for i, own in enumerate(new["types"])
        )
        for kernel in old["kernels"]
    ]


def table(runtimes):
    rows = {}
    for runtime in runtimes:
        for key, row in runtime.items():
            domain, name, since = key.split(" ")
            rows.setdefault((domain, name, int(since)), []).append(row)
    keys = sorted(rows)
    is_outdated = {
        key
        for key, later in itertools.pairwise(keys)
        if not key[0] and later[:2] == key[:2] and later[2] <= OLDEST_OPSET
    }
    return [line_of(key, rows[key]) for key in keys if key not in is_outdated]


if __name__ == "__main__":
    if len(sys.argv) == 1:
        json.dump(rows_here(), sys.stdout)
    else:
        found = [json.loads(subprocess.check_output([python, __file__])) for python in sys.argv[1:]]
        header = "/* Written by tests/graphs/make_signatures.py. */"
        (FOLDER / "load" / "signatures.inc").write_text("\n".join([header, *table(found), ""]))
