"""`shapeguard.jax.export`: every size is served, or one is named at which the function fails."""

import functools
import io
import json
import random
import subprocess
import zipfile

import jax
import jax.numpy as jnp
import pytest
from functions import BRANCHING, VALID, UNet, array, assert_same, parameters_of, shuffled, specs
from jax import lax

import shapeguard
import shapeguard.jax
from shapeguard.jax import ModelError, OutOfRangeError, TraceError


def export(function, *shapes, constraints=(), **options):
    exporter = shapeguard.jax.export(jax.jit(function), **options)
    return exporter(*specs(*shapes, constraints=constraints))


def padded(x):
    return jnp.pad(x, (0, 8 - x.shape[0] % 8)) if x.shape[0] % 8 else x


@pytest.mark.parametrize("name", VALID)
def test_one_program_where_one_is_enough(name):
    variants = export(VALID[name], "n")
    assert len(variants.programs) == 1
    assert_same(variants.call, VALID[name], array(5))


@pytest.mark.parametrize("name", BRANCHING)
def test_a_program_for_each_branch(name):
    function, count = BRANCHING[name]
    variants = export(function, "n")
    assert len(variants.programs) == count
    for n in (1, 2, 3, 8, 9):
        assert_same(variants.call, function, array(n))


def test_the_ways_to_broadcast_are_found():
    variants = export(jnp.add, "a", "b", constraints=["b <= 2", "a <= 2"], verify=True)
    assert len(variants.programs) == 3
    with pytest.raises(ModelError) as caught:
        export(jnp.add, "a", "b")
    assert sorted(caught.value.sizes.values()) == [2, 3]


def test_a_program_asserts_its_own_part():
    variants = export(padded, "n")
    assert "split by" in str(variants)
    assert variants.programs[0].call(array(3)).shape == (8,)
    with pytest.raises(ValueError, match="refining shapes") as caught:
        variants.programs[0].call(array(16))
    assert "needs n % 8 != 0, which does not hold, at n = 16" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("function", "shape", "fix"),
    [
        (lambda x: x.reshape(-1, 8), [1], "mod(n, 8) == 0"),
        (lambda x: lax.top_k(x, 10)[0], [1], "n >= 10"),
        (lambda x: x[1:].max(), [1], "n >= 2"),
        (lambda x: x[: 6 // (x.shape[0] - 1)], [1], "n >= 2"),
    ],
)
def test_a_function_that_fails(function, shape, fix):
    with pytest.raises(ModelError) as caught:
        export(function, "n")
    assert caught.value.shapes == {"x": shape}
    assert f'constraints=["{fix}"]' in str(caught.value)
    narrowed = export(function, "n", narrow=True)
    assert_same(narrowed.call, function, array(16))
    with pytest.raises(OutOfRangeError):
        narrowed.call(array(*shape))


def test_a_size_with_few_values_may_be_a_plain_integer():
    def function(x):
        return sum(x[:, i] * i for i in range(x.shape[1]))

    variants = export(function, "b, n", constraints=["n <= 3", "b >= n"], verify=True)
    assert len(variants.programs) == 3
    assert_same(variants.call, function, array(5, 2))
    with pytest.raises(TraceError, match="cannot export it with symbolic sizes"):
        export(function, "b, n")


def test_pytrees_keywords_and_static_arguments():
    def function(mode, batch, *, scale):
        return {mode: padded(batch["ids"]) * scale, "rest": [batch["mask"][0].sum()]}

    ids, mask, scale = specs("n", "n, 2", "")
    jitted = jax.jit(function, static_argnums=0)
    variants = shapeguard.jax.export(jitted)("sum", {"ids": ids, "mask": [mask]}, scale=scale)
    assert [*variants.contracts[0]["inputs"]] == ["batch.ids", "batch.mask.0", "scale"]
    for n in (3, 8):
        batch = {"ids": array(n), "mask": [array(n, 2)]}
        assert_same(jax.jit(variants.call), functools.partial(function, "sum"), batch, scale=2.0)


def test_a_function_may_hold_the_symbolic_size():
    (spec,) = specs("n, 4")
    n = spec.shape[0]
    variants = shapeguard.jax.export(jax.jit(lambda x: x.reshape(n, 2, 2)[1:] if n > 2 else x))(
        spec
    )
    assert [variants.call(array(n, 4)).shape for n in (2, 3)] == [(2, 4), (2, 2, 2)]


def test_fixed_shapes():
    assert_same(export(padded, "3").call, padded, array(3))


@pytest.mark.parametrize(
    ("shapes", "broken"),
    [
        ([(2, 3), (4,)], "n >= 4"),
        ([(6, 3), (4,)], "n % 4 == 0"),
        ([(4, 2), (4,)], r"x.shape\[1\] == 3"),
        ([(4, 3), (5,)], r"y.shape\[0\] == 2\*k"),
        ([(4, 3), (10,)], "n >= k"),
        ([(4, 3), (4, 1)], "y.ndim == 1"),
    ],
)
def test_outside_the_range_the_constraint_is_named(shapes, broken):
    constraints = ["n >= 4", "mod(n, 4) == 0", "n >= k"]
    variants = export(lambda x, y: x.sum() + y, "n, 3", "2*k", constraints=constraints)
    with pytest.raises(OutOfRangeError, match=f"^{broken} does not hold"):
        variants.call(*(array(*shape) for shape in shapes))


def test_an_overflow_is_outside_the_range():
    def function(x):
        return jnp.zeros(x.shape[0] ** 2 // (x.shape[0] + 1))

    with pytest.warns(shapeguard.ShapeguardWarning, match="from n = 46341 on"):
        variants = export(function, "n")
    assert variants.call(array(46340)).shape == (46339,)
    with pytest.raises(OutOfRangeError, match=r"^n\*n <= 2147483647"):
        variants.call(array(46341))


def test_a_flax_model_with_its_parameters_and_its_gradient(tmp_path):
    model = UNet(crop=False)
    parameters = parameters_of(model, 1, 8, 8, 2)

    def loss(parameters, x):
        if x.shape[1] % 4:
            x = jnp.pad(x, ((0, 0), (0, -x.shape[1] % 4), (0, 0), (0, 0)))
        return (model.apply(parameters, x) ** 2).mean()

    variants = shapeguard.jax.export(jax.jit(loss))(parameters, *specs("b, h, 4*w, 2"))
    variants.save(tmp_path / "unet.jax", vjp_order=1)
    loaded = shapeguard.jax.load(tmp_path / "unet.jax")
    assert len(loaded.programs) == 2
    assert_same(jax.grad(variants.call), jax.grad(loss), parameters, array(2, 5, 4, 2))
    assert_same(jax.grad(loaded.call), jax.grad(loss), parameters, array(1, 8, 4, 2))


def test_the_gradient_of_a_strided_convolution_takes_a_program_for_each_padding():
    gradient = jax.grad(lambda x: lax.conv(x, array(1, 1, 3), (2,), "SAME").sum())
    assert len(export(gradient, "1, 1, n", verify=True).programs) == 2


def test_variants_can_be_called_in_another_export():
    inner = export(padded, "n")
    outer = export(lambda x: inner.call(shuffled(x)) + 1, "m")
    for m in (3, 8):
        assert_same(outer.call, lambda x: padded(shuffled(x)) + 1, array(m))


def test_the_commands_take_the_file(program, tmp_path):
    export(padded, "n", constraints=["n <= 64"]).save(tmp_path / "old.jax")
    export(padded, "n", constraints=["n <= 32"]).save(tmp_path / "new.jax")

    def run(*words):
        done = subprocess.run([program, *words], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert run("check", "old.jax")[0] == 0
    assert run("check", "old.jax", "--dim", "n=1..65")[0] == 1
    assert run("diff", "new.jax", "old.jax")[0] == 0
    assert "no longer accepts x: (33,)" in run("diff", "old.jax", "new.jax")[1]
    names = {}
    exec(run("guard", "new.jax")[1], names)
    assert [names["dispatch"]({"x": (n,)}) for n in (3, 8, 33)] == [0, 1, -1]


def test_a_file_that_cannot_be_read():
    with pytest.raises(shapeguard.InvalidRequestError, match="damaged"):
        shapeguard.jax.load(io.BytesIO(b"text"))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("extra/shapeguard.json", json.dumps({"version": 2}))
    with pytest.raises(shapeguard.InvalidRequestError, match="newer shapeguard"):
        shapeguard.jax.load(file)


STEPS = [
    lambda x, k: x[::k],
    lambda x, k: x[k:],
    lambda x, k: x[: x.shape[0] // k],
    lambda x, k: jnp.pad(x, (0, -x.shape[0] % k)),
    lambda x, k: jnp.repeat(x, k),
    lambda x, k: x.reshape(-1, k).sum(1),
    lambda x, k: x - x.max(),
    lambda x, k: x * 2 if x.shape[0] % k == 1 else x,
    lambda x, k: x[:k] if x.shape[0] > 2 * k else x + 1,
    lambda x, k: x + jnp.repeat(x[::k], k),
    lambda x, k: jnp.roll(x, k),
]


@pytest.mark.parametrize("seed", range(16))
def test_random_functions_are_served_or_refuted(seed):
    rng = random.Random(seed)
    steps = [(rng.choice(STEPS), rng.randint(2, 4)) for _ in range(3)]

    def function(x):
        for step, k in steps:
            x = step(x, k)
        return x

    def shape_of(call, n):
        try:
            return jax.eval_shape(call, array(n)).shape
        except (TypeError, ValueError, ZeroDivisionError):
            return None

    wanted = {n: shape_of(function, n) for n in range(1, 25)}
    try:
        variants = export(function, "n", constraints=["n <= 24"])
    except ModelError as error:
        assert wanted[error.sizes["n"]] is None
    else:
        assert {n: shape_of(variants.call, n) for n in wanted} == wanted
        assert_same(variants.call, function, array(rng.randint(1, 24)))
