"""`shapeguard.jax.assist()` around the stock `jax.export`."""

import ast
import concurrent.futures
import re
import subprocess
import sys
import warnings

import jax
import jax.numpy as jnp
import pytest
from functions import BRANCHING, VALID, UNet, array, assert_same, parameters_of, shuffled, specs
from jax import lax
from jax._src.export import shape_poly

import shapeguard
from shapeguard.jax import assist

Inconclusive = jax.errors.InconclusiveDimensionOperation


def export(function, *shapes, constraints=()):
    return jax.export.export(jax.jit(function))(*specs(*shapes, constraints=constraints))


def refusal(function, *shapes, constraints=()):
    """The message, once the constraints in it are seen to be enough."""
    with assist():
        with pytest.raises((Inconclusive, TypeError)) as caught:
            export(function, *shapes, constraints=constraints)
        added = ast.literal_eval(re.search(r"constraints=(\[.*\])", str(caught.value))[1])
        export(function, *shapes, constraints=[*constraints, *added])
    return str(caught.value)


@pytest.mark.parametrize("name", VALID)
def test_a_valid_function_exports(name):
    with assist():
        exported = export(VALID[name], "n")
    loaded = jax.export.deserialize(exported.serialize())
    for n in (1, 10):
        assert_same(loaded.call, VALID[name], array(n))


@pytest.mark.parametrize("name", BRANCHING)
def test_a_branch_raises_with_a_size_for_each_answer(name):
    message = refusal(BRANCHING[name][0], "n")
    assert re.search(r"true at n = \d+, and false at n = \d+", message)
    assert "takes another path at n = " in message


@pytest.mark.parametrize(
    ("function", "shapes", "place", "added"),
    [
        (lambda x: x.reshape(-1, 8), ["n"], "n = 1", '["mod(n, 8) == 0"]'),
        (lambda x: lax.top_k(x, 10), ["n"], "n = 1", '["n >= 10"]'),
        (lambda x: x + jnp.arange(512)[: x.shape[0]], ["n"], "n = 513", '["n <= 512"]'),
        (lambda x, y: x @ y, ["a", "b"], "a = 1, b = 2", '["b >= a", "b <= a"]'),
    ],
)
def test_a_refusal_has_a_failing_size_and_constraints(function, shapes, place, added):
    message = refusal(function, *shapes)
    assert f"the function itself fails at {place}," in message
    assert f"constraints={added}" in message


def test_the_constraints_serve_the_whole_model():
    model = UNet(crop=False)
    parameters = parameters_of(model, 1, 8, 8, 2)
    message = refusal(lambda x: model.apply(parameters, x), "b, h, w, 2")
    assert 'constraints=["mod(h, 4) == 0", "mod(w, 4) == 0"]' in message


def test_another_error_gains_no_constraints():
    with assist(), pytest.raises(KeyError) as caught:
        export(lambda x: {}["key"], "n")
    assert caught.value.args == ("key",)


@pytest.mark.parametrize(
    ("shape", "constraints", "claim"),
    [
        ("n, m", ["mod(n, 12) == 0"], lambda n, m: n % 4 == 0),
        ("n, m", ["n == 4*m + 2"], lambda n, m: n // 2 % 2 == 1),
        ("n, m", ["n*m == 64", "n >= m"], lambda n, m: m <= 8),
        ("n, m", ["n >= 2*m"], lambda n, m: jax.core.min_dim(n // 2, m) is m),
    ],
)
def test_constraints_are_facts(shape, constraints, claim):
    sizes = jax.export.symbolic_shape(shape, constraints=constraints)
    with assist():
        assert claim(*sizes)


def test_a_flax_model_and_its_gradient():
    model = UNet()
    parameters = parameters_of(model, 1, 8, 8, 2)

    def loss(x):
        return (model.apply(parameters, x) ** 2).mean()

    with assist():
        exported = export(loss, "b, h, w, 2", constraints=["mod(h, 4) == 1", "mod(w, 4) == 3"])
    assert_same(jax.value_and_grad(exported.call), jax.value_and_grad(loss), array(2, 5, 7, 2))


def test_nothing_stays():
    function, (spec,) = jax.jit(VALID["same_shape"]), specs("n")
    before = [
        dict(vars(owner)) for owner in (shape_poly, shape_poly._DimExpr, jax.core.ShapedArray)
    ]
    stock = jax.export.export(function)(spec)
    with assist():
        right = jax.export.export(function)(spec)
    again = jax.export.export(function)(spec)
    assert [own.call(jnp.zeros(1))[0] for own in (stock, right, again)] == [0, 1, 0]
    assert before == [
        dict(vars(owner)) for owner in (shape_poly, shape_poly._DimExpr, jax.core.ShapedArray)
    ]


def test_a_scope_keeps_its_own_rules():
    (n,) = jax.export.symbolic_shape("n", constraints=["mod(n, 4) == 0"])
    with assist():
        (m,) = jax.export.symbolic_shape("m", constraints=["mod(m, 4) == 0"])
        assert type(n % 4) is int
    assert type(m % 4) is int


def test_other_threads_are_served():
    with assist(), concurrent.futures.ThreadPoolExecutor(2) as pool:
        exports = [*pool.map(lambda name: export(VALID[name], "n"), ["blocks", "stack"])]
    assert exports[1].call(array(3)).shape == (2, 3)


def test_without_a_daemon_jax_decides(tmp_path):
    with (
        warnings.catch_warnings(record=True) as caught,
        assist(shapeguard.Client(tmp_path / "none")),
    ):
        warnings.simplefilter("always")
        exported = export(lambda x: x[1:] * 2, "n", constraints=["n >= 2"])
        with pytest.raises(TypeError):
            export(VALID["broadcast"], "n")
    assert [own.category for own in caught] == [shapeguard.ShapeguardWarning]
    assert exported.call(array(3)).shape == (2,)


def test_a_size_that_overflows_is_announced_and_asserted():
    def function(x, y):
        a, b = x.shape[0], y.shape[0]
        return lax.slice_in_dim(x, 0, a * a // (a + b)).sum()

    with assist(), pytest.warns(shapeguard.ShapeguardWarning, match="from a = 46341 on"):
        exported = export(function, "a", "b")
    assert exported.call(jnp.ones(46340), jnp.ones(1)) == 46339
    for a in (46341, 70000):  # at the second, the size wraps round to one that is possible
        with pytest.raises(ValueError, match="refining shapes") as caught:
            exported.call(jnp.ones(a), jnp.ones(1))
    assert "overflows the 32 bits in which JAX computes it, at a = 70000" in str(
        caught.value.__cause__
    )
    with assist():
        bounded = export(function, "a", "b", constraints=["a <= 46340", "b <= 100"])
    assert "32 bits" not in bounded.mlir_module()


def test_sizes_in_64_bits_need_no_assertion():
    with jax.enable_x64(True), assist():
        assert "32 bits" not in export(shuffled, "n").mlir_module()


def test_the_package_does_not_import_jax():
    code = (
        f"import sys; sys.path[:] = {sys.path}; import shapeguard; sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
