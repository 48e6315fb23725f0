"""A whole range as one file for a runtime: ONNX, or AOTInductor's code."""

import copy
import importlib.util
import io
import itertools
import json
import math
import re
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from helpers import module_of
from support.daemon import ROOT
from torch.export import Dim

import shapeguard
import shapeguard.torch as sg

needs_onnx = pytest.mark.skipif(not importlib.util.find_spec("onnxscript"), reason="needs ONNX")
# Compiling takes long, so it is tested with the one release that has no ONNX.
compiles = pytest.mark.skipif(torch.__version__ < "2.14", reason="is tested with 2.14")
WIDTH = 64


class Blocks(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(8, WIDTH)
        self.out = torch.nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        x = F.pad(x, (0, -x.shape[1] % 8), value=1.0) if x.shape[1] % 8 else x - 1
        return self.out(self.mix(x.view(x.shape[0], -1, 8))).sum(1)


def whole(model, high=400, **options):
    shapes = ({0: Dim("b", min=1, max=4), 1: Dim("n", min=1, max=high)},)
    model = model if isinstance(model, torch.nn.Module) else module_of(model)
    return sg.export(model, (torch.randn(3, 20),), dynamic_shapes=shapes, quiet=True, **options)


def session_of(path):
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def run(*inputs):
        names = [own.name for own in session.get_inputs()]
        feed = {n: torch.as_tensor(x).numpy() for n, x in zip(names, inputs, strict=True)}
        return [torch.from_numpy(y) for y in session.run(None, feed)]

    return run


def assert_close(found, wanted):
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


@needs_onnx
@pytest.mark.parametrize("loaded", [False, True])
def test_one_onnx_file_has_every_branch_and_the_weights_once(tmp_path, loaded):
    import onnx

    model, path = Blocks().requires_grad_(False), tmp_path / "model.onnx"
    variants = whole(model)
    if loaded:
        variants.save(archive := io.BytesIO())
        variants = sg.load(archive)
    variants.save_onnx(path)
    assert [own.name for own in tmp_path.iterdir()] == ["model.onnx"]
    assert path.stat().st_size < 1.9 * 4 * WIDTH * WIDTH
    onnx.checker.check_model(path, full_check=True)
    saved = onnx.load(path)
    assert [dim.dim_param for dim in saved.graph.input[0].type.tensor_type.shape.dim] == ["b", "n"]
    rows, width = saved.graph.output[0].type.tensor_type.shape.dim
    assert (rows.dim_param, width.dim_value) == ("b", WIDTH)
    assert json.loads(saved.metadata_props[0].value)["dims"] == ["b=1..4", "n=1..400"]
    assert shapeguard.check(path)
    run = session_of(path)
    for shape in itertools.product((1, 4), (*range(1, 18), 400)):
        x = torch.randn(shape)
        assert_close(run(x)[0], model(x))


@needs_onnx
def test_derived_dims_integers_and_named_results(tmp_path):
    def function(x, y, z):
        return {"sum": x.view(-1, 2).sum(1) + y[1:] * z if z > 3 else y[1:], "none": None}

    k = Dim("k", min=2, max=9)
    shapes = ({0: 2 * k}, {0: k + 1}, Dim.DYNAMIC(min=2, max=8))
    variants = sg.export(
        module_of(function), (torch.ones(10), torch.ones(6), 5), dynamic_shapes=shapes
    )
    variants.save_onnx(tmp_path / "model.onnx")
    run = session_of(tmp_path / "model.onnx")
    for k, z in itertools.product((2, 9), range(2, 9)):
        inputs = torch.randn(2 * k), torch.randn(k + 1), z
        assert_close(run(*inputs), [function(*inputs)["sum"]])
    assert shapeguard.shapes(tmp_path / "model.onnx")["outputs"] == ["sum"]


@needs_onnx
@pytest.mark.parametrize(
    "text",
    [
        "(a - 9) // 4 + (a - 9) % -3 < b",
        "b == 0 or a % b == 1",
        "a // b > 1",
        "(a - 6) * 0.3 // 0.7 + a * 0.1 % (b - 4.5) < 0",
        "not min(a, b, 4) * max(a, 2) ** 2 != abs(b - 9)",
        "math.ceil(a / 3) == int(b * 0.7) + round(a / 2) - math.floor(math.sqrt(b))",
        "1 < (a // b if b else -a) <= 3 and a & 1",
    ],
)
def test_a_condition_means_in_onnx_what_it_does_in_python(text, tmp_path):
    from onnxscript import ir

    from shapeguard.covering.onnx_conditions import Conditions, Number

    inputs = [ir.val(name, ir.DataType.INT64, []) for name in "ab"]
    conditions = Conditions()
    conditions.sizes = {value.name: Number(value, int) for value in inputs}
    truth = conditions.holds(text)
    truth.dtype = ir.DataType.BOOL
    graph = ir.Graph(inputs, [truth], nodes=conditions.nodes, opset_imports={"": 18}, name="test")
    ir.save(ir.Model(graph, ir_version=10), tmp_path / "test.onnx")
    run = session_of(tmp_path / "test.onnx")
    for a, b in itertools.product(range(13), repeat=2):
        try:
            wanted = bool(eval(text, {"a": a, "b": b, "math": math}))
        except ZeroDivisionError:
            wanted = False
        assert run(a, b)[0].item() is wanted, (a, b)


@needs_onnx
@pytest.mark.parametrize(
    "layer",
    [
        torch.nn.LSTM(3, 4, num_layers=2, bidirectional=True, batch_first=True),
        torch.nn.GRU(3, 4, bias=False),
        torch.nn.RNN(3, 4, nonlinearity="relu", bidirectional=True),
    ],
    ids=lambda layer: layer.mode,
)
def test_an_rnn_takes_any_length_in_onnx(layer, tmp_path):
    shapes = ([Dim("a", min=1, max=99), Dim("b", min=1, max=99), None],)
    sg.export(layer, (torch.ones(5, 7, 3),), dynamic_shapes=shapes).save_onnx(tmp_path / "rnn.onnx")
    run = session_of(tmp_path / "rnn.onnx")
    for x in torch.randn(1, 1, 3), torch.randn(40, 2, 3), torch.randn(2, 40, 3):
        assert_close(run(x), torch.utils._pytree.tree_leaves(layer(x)))


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return F.adaptive_avg_pool1d(x, 2) + self.calls


def resized(**options):
    return lambda x: F.interpolate(x[None], **options)


def resized_image(**options):
    return lambda x: F.interpolate(x[None, None].repeat(1, 1, 3, 1), **options)


ON_SIZES = {
    "a negative size is halved": lambda x: F.pad(x, [(16 - x.shape[1]) // 2, 9]),
    "a ceiling by negation": lambda x: x[:, : -(-x.shape[1] // 2)],
    "a share in doubles": lambda x: x[:, : int(x.shape[1] * 0.7)],
    "a rounded share": lambda x: x[:, : round(x.shape[1] / 2)] * math.ceil(x.shape[1] * 0.07),
    "steps of a tenth": lambda x: torch.arange(0, x.shape[1] * 0.1, 0.1),
    "steps that are cut to integers": lambda x: torch.arange(0, x.shape[1], 2.5, dtype=torch.int64),
    "a volume": lambda x: F.interpolate(x.repeat(1, 1, 4, 1, 1), scale_factor=1.1),
    "a shift past the end": lambda x: x.roll((1, -7), (0, 1)),
    "the nearest place": resized(size=100),
    "the nearest place in doubles": lambda x: resized(size=46)(x.double()),
    "the exactly nearest place": resized(scale_factor=2, mode="nearest-exact"),
    "a linear scale": resized(scale_factor=0.7, mode="linear"),
    "a line with its corners": resized(scale_factor=0.7, mode="linear", align_corners=True),
    "a cubic scale": resized_image(scale_factor=0.7, mode="bicubic"),
    "a scale that may keep the size": resized_image(scale_factor=1.01),
    "a result of one row": resized_image(size=(1, 5), mode="bilinear"),
    "antialiasing": resized_image(size=(2, 5), mode="bicubic", antialias=True),
}


@needs_onnx
@pytest.mark.parametrize("name", ON_SIZES)
def test_onnx_computes_with_sizes_as_pytorch_does(name, tmp_path):
    function, shapes = ON_SIZES[name], ({1: Dim("n", min=3, max=200)},)
    variants = sg.export(
        module_of(function), (torch.randn(2, 20),), dynamic_shapes=shapes, quiet=True
    )
    variants.save_onnx(tmp_path / "model.onnx")
    run = session_of(tmp_path / "model.onnx")
    for n in range(3, 201):
        x = torch.randn(2, n)
        assert_close(run(x)[0], function(x))


@needs_onnx
def test_a_fault_of_the_exporter_between_the_edges_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr("shapeguard.torch._ship.onnx_sizes.translations", dict)
    shapes = ({1: Dim("n", min=8, max=128)},)
    model = module_of(ON_SIZES["a ceiling by negation"])
    variants = sg.export(model, (torch.randn(2, 20),), dynamic_shapes=shapes, quiet=True)
    with pytest.raises(sg.MismatchError):
        variants.save_onnx(tmp_path / "model.onnx")
    assert not [*tmp_path.iterdir()]


@needs_onnx
def test_a_respelt_operator_is_held_against_the_real_one(tmp_path, monkeypatch):
    from shapeguard.torch._ship import onnx_respelling

    monkeypatch.setitem(
        onnx_respelling._STAND_INS, torch.ops.aten.roll.default, lambda x, *_: x + 0
    )
    with pytest.raises(sg.MismatchError):
        whole(lambda x: x.roll(1, 1), high=30).save_onnx(tmp_path / "model.onnx")


@pytest.mark.parametrize("rounding", [math.ceil, math.floor, round, abs])
def test_a_rounded_size_is_saved(rounding):
    def function(x):
        return x * rounding((x.shape[1] - 15) / 4) + rounding(x.shape[1] - 15)

    whole(function, high=30).save(archive := io.BytesIO())
    module = sg.load(archive).module()
    for n in range(1, 31):
        x = torch.randn(2, n)
        assert_close(module(x), function(x))
    assert shapeguard.default_client.check(archive.getvalue())


@needs_onnx
def test_what_is_not_proved_is_not_written(tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    path.write_text("before")
    with pytest.raises(sg.ExportError, match="writes to calls"):
        sg.export(Counting(), (torch.ones(3, 6),)).save_onnx(path)
    variants = whole(lambda x: x[torch.arange(x.shape[0]) % 2 * (x[:, 0] * 0).long()])
    with pytest.raises(sg.ExportError) as caught:
        variants.save_onnx(path)
    assert caught.value.data["status"] == "unproved"
    assert (path.read_text(), len([*tmp_path.iterdir()])) == ("before", 1)
    variants.save_onnx(path, allow=[item["kind"] for item in caught.value.data["unchecked"]])
    assert path.stat().st_size > len("before")


def from_the_docs(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/variants.md").read_text(), re.S)
    return next(block for block in blocks if containing in block)


def test_the_decoder_of_the_docs_generates_what_eager_does(tmp_path):
    hf = pytest.importorskip("transformers")
    torch.manual_seed(0)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "vocab_size": 64}
    config = hf.LlamaConfig(
        **small, num_attention_heads=4, num_key_value_heads=2, initializer_range=1.0
    )
    model = hf.LlamaForCausalLM(config).eval()
    names = {"model": model, "torch": torch, "shapeguard": shapeguard, "Dim": Dim}
    exec(from_the_docs("python", "register_dynamic_cache_export_support"), names)
    variants, cache_of = names["variants"], names["cache_of"]
    assert len(variants.programs) <= 6

    def generate(step, ids):
        mask, cache, tokens = torch.ones_like(ids), cache_of(len(ids), 0), []
        mask[1:, 0] = 0
        for _ in range(8):
            logits, cache = step(ids, mask, cache)
            ids = logits[:, -1:].argmax(-1)
            mask = torch.cat([mask, torch.ones_like(ids)], 1)
            tokens.append(ids)
        return torch.cat(tokens, 1).tolist()

    def on_torch(module):
        def step(ids, mask, cache):
            found = module(
                input_ids=ids, attention_mask=mask, past_key_values=cache, use_cache=True
            )
            return found.logits, found.past_key_values

        return step

    def on_onnx(ids, mask, cache):
        if isinstance(cache, hf.DynamicCache):
            cache = cache.layers[0].keys, cache.layers[0].values
        logits, *cache = run(ids, mask, *cache)
        return logits, cache

    steps = [on_torch(variants.module())]
    if importlib.util.find_spec("onnxscript"):
        variants.save_onnx(tmp_path / "decoder.onnx")
        run = session_of(tmp_path / "decoder.onnx")
        steps.append(on_onnx)
    for shape in (1, 1), (1, 5), (3, 4):
        prompt = torch.randint(3, 60, shape)
        with torch.no_grad():
            wanted = generate(on_torch(model), prompt)
            assert [generate(step, prompt) for step in steps] == [wanted] * len(steps)
        assert len({*wanted[0]}) > 2


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Inductor guards on whether 2 divides the size that is pooled."""
    path = tmp_path_factory.mktemp("aoti") / "model.pt2"
    shapes = ({1: Dim("n", min=4, max=5)},)
    sg.export(Counting(), (torch.ones(3, 4),), dynamic_shapes=shapes, lower="aoti").save(path)
    return path


@compiles
def test_compiled_code_runs_without_a_daemon_or_a_compiler(package, monkeypatch):
    assert shapeguard.check(package)
    monkeypatch.setattr(shapeguard.Client, "_send", None)
    monkeypatch.setattr(subprocess, "Popen", None)
    variants, model = sg.load(package), Counting()
    module = variants.module().eval().to("cpu")
    assert len(variants.programs) == 2
    for x in torch.randn(3, 4), torch.randn(3, 5), torch.randn(5, 3).t(), torch.randn(3, 8)[:, ::2]:
        assert_close(module(x), model(x))
    with pytest.raises(sg.OutOfRangeError):
        module(torch.ones(3, 6))
    with pytest.raises(TypeError, match="float64"):
        module(torch.ones(3, 4).double())
    with pytest.raises(RuntimeError, match="export it again"):
        module.double()


@compiles
def test_the_cpp_example_of_the_docs(package, tmp_path):
    (tmp_path / "main.cpp").write_text(from_the_docs("cpp", "dispatch("))
    guard = [shapeguard.default_client.program, "guard", package, "--format", "c"]
    subprocess.run([*guard, "--output", "dispatch.c"], cwd=tmp_path, check=True)
    subprocess.run(["cc", "-c", "dispatch.c"], cwd=tmp_path, check=True)
    flags = [f"-I{sys.prefix}/include", f"-L{sys.prefix}/lib", f"-Wl,-rpath,{sys.prefix}/lib"]
    build = ["c++", "-std=c++20", "main.cpp", "dispatch.o", *flags, "-ltorch_cpu", "-lc10"]
    subprocess.run(build, cwd=tmp_path, check=True)
    for n in 4, 5, 6:
        done = subprocess.run(["./a.out", package, "3", str(n)], cwd=tmp_path, capture_output=True)
        wanted = Counting()(torch.arange(3.0 * n).view(3, n)).sum().item()
        assert done.returncode == (n == 6)
        assert n == 6 or float(done.stdout) == pytest.approx(wanted, rel=1e-4)


def test_a_trace_of_the_module_keeps_no_single_branch():
    module, x = whole(Blocks()).module(), torch.ones(3, 20)
    for trace in (
        lambda: torch.export.export(module, (x,), dynamic_shapes=(({1: Dim.AUTO},),)),
        lambda: torch.export.export(module, (x,), strict=True),
        lambda: torch.jit.trace(module, x),
    ):
        with pytest.raises(Exception, match="save_onnx"):
            trace()
    compiled = torch.compile(module, backend="eager")
    for x in torch.randn(3, 20), torch.randn(3, 16):
        assert_close(compiled(x), module(x))


def test_the_module_converts_once_and_leaves_the_model_alone():
    model = Blocks()
    module = torch.nn.Sequential(whole(model).module()).eval().to("cpu").double()
    assert len([*module.parameters()]) == len([*model.parameters()])
    assert model.mix.weight.dtype == torch.float32
    for x in torch.randn(2, 9).double(), torch.randn(2, 8).double():
        assert_close(module(x), copy.deepcopy(model).double()(x))
    assert module.to("meta")(torch.ones(2, 9, device="meta").double()).is_meta
    with pytest.raises(RuntimeError, match="float32 in their graphs"):
        whole(lambda x: x.to(torch.float32) + 1).module().half()


@pytest.mark.parametrize("training", [False, True])
def test_the_module_refuses_a_mode_that_its_graphs_do_not_have(training):
    module, x = whole(torch.nn.Dropout().train(training)).module(), torch.ones(4, 99)
    assert module.training is training
    assert bool((module.train(training)(x) == 0).any()) is training
    with pytest.raises(RuntimeError, match="export it again"):
        module.train(not training)(x)
