"""Functions and models whose sizes JAX finds hard, and ways to try an export of them."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def specs(*shapes, constraints=()):
    scope = jax.export.SymbolicScope(constraints)
    return [jax.ShapeDtypeStruct(jax.export.symbolic_shape(s, scope=scope), "f") for s in shapes]


def array(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("f")


def assert_same(call, function, *args, **kwargs):
    got, wanted = call(*args, **kwargs), jax.jit(function)(*args, **kwargs)
    assert jax.tree.structure(got) == jax.tree.structure(wanted)
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(wanted), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4, strict=True)


def shuffled(x):
    """It has the size of `x`, which JAX cannot see."""
    return jnp.concatenate([x[::2], x[1::2]])


def blocks(x):
    return jnp.pad(x, (0, -x.shape[0] % 8)).reshape(-1, 8).sum(1)


def halved_often(x):
    for _ in range(7):
        x = jnp.pad(x, (0, x.shape[0] % 2))[::2]
    return x[-1] + x


@jax.custom_vjp
def with_own_gradient(x):
    return x


with_own_gradient.defvjp(lambda x: (x, None), lambda _, g: (shuffled(g),))

# Each takes one vector of any length, and one program is true for all lengths.
VALID = {
    "blocks": blocks,
    "halved_often": halved_often,
    "broadcast": lambda x: shuffled(x) + x,
    "stack": lambda x: jnp.stack([shuffled(x), x]),
    "vmap": lambda x: jax.vmap(jnp.add)(shuffled(x), x),
    "scan": lambda x: lax.scan(lambda c, _: (shuffled(c), c[0]), x, length=2),
    "while": lambda x: lax.while_loop(
        lambda c: c[0] < 2, lambda c: (c[0] + 1, shuffled(c[1])), (0, x)
    )[1],
    "cond": lambda x: lax.cond(x[0] > 0, shuffled, jnp.cos, x),
    "where": lambda x: jnp.where(x > 0, shuffled(x), x),
    "scatter": lambda x: x.at[:].set(shuffled(x)),
    "dot": lambda x: jnp.einsum("i,i", shuffled(x), x) + shuffled(x) @ x,
    "top_k": lambda x: lax.top_k(x, (7 * x.shape[0] + 9) // 10)[0],
    "gradient": jax.grad(lambda x: (shuffled(x) * x).sum() + blocks(x * x).sum()),
    "own_gradient": jax.grad(lambda x: (with_own_gradient(x) ** 2).sum()),
    "remat": jax.grad(jax.checkpoint(lambda x: jnp.sin(shuffled(x) + x).sum())),
    "jvp": lambda x: jax.jvp(jnp.sin, (x,), (shuffled(x),)),
    "set_of_shapes": lambda x: x + len({own.shape for own in (x, shuffled(x))}),
    "equal_to_an_array": lambda x: jnp.where(x.shape[0] - 1 == jnp.arange(x.shape[0]), 0.0, x),
    "unequal_to_an_array": lambda x: jnp.where(x.shape[0] != jnp.arange(x.shape[0]) + 1, 0.0, x),
    "equal_to_a_fraction": lambda x: x + 1 if x.shape[0] == 2.5 else x,
    "same_shape": lambda x: x + 1 if shuffled(x).shape == x.shape else x,
}

SCALES, SHAPES = {2: 0.5, 9: 3.0}, {(2,): 0.5}

# These need as many programs as is given.
BRANCHING = {
    "equal_to_a_float": (lambda x: x * 2 if x.shape[0] == 16 / 2 else x, 2),
    "in_an_array": (lambda x: x * 2 if x.shape[0] in np.array([8]) else x, 2),
    "array_equal": (lambda x: jnp.array_equal(x * 0, jnp.zeros(8)), 2),
    "equal": (lambda x: x + 1 if x.shape[0] == 3 else x, 2),
    "unequal": (lambda x: x + 1 if x.shape[0] % 4 != 0 else x, 2),
    "truth": (lambda x: x + 1 if x.shape[0] % 2 else x, 2),
    "tuples": (lambda x: x + 1 if x.shape == (2,) else x, 2),
    "in_tuple": (lambda x: x + 1 if x.shape[0] in (2, 9) else x, 3),
    "in_set": (lambda x: x + 1 if x.shape[0] in {2, 9} else x, 3),
    "in_table": (lambda x: x * SCALES.get(x.shape[0], 1), 3),
    "set_of_sizes": (lambda x: x + 1 if len({x.shape[0], x[::2].shape[0]}) == 1 else x, 2),
    "in_table_of_shapes": (lambda x: x * SHAPES.get(x.shape, 1), 2),
    "count": (lambda x: x + x.shape.count(1), 2),
    "less": (lambda x: x[:8] if x.shape[0] > 8 else x + 1, 2),
    "builtin_min": (lambda x: x[: min(x.shape[0], 4)], 2),
}


class UNet(nn.Module):
    """Without `crop`, it needs a height and a width that are multiples of 2**depth."""

    depth: int = 2
    crop: bool = True

    @nn.compact
    def __call__(self, x):
        skips = []
        for _ in range(self.depth):
            skips.append(x)
            x = nn.relu(nn.Conv(4, (3, 3), (2, 2))(x))
        for skip in reversed(skips):
            x = nn.ConvTranspose(4, (2, 2), (2, 2))(x)
            x = x[:, : skip.shape[1], : skip.shape[2]] if self.crop else x
            x = jnp.concatenate([x, skip], -1)
        return x


def parameters_of(module, *example):
    shapes = jax.eval_shape(module.init, jax.random.key(0), jax.ShapeDtypeStruct(example, "f"))
    return jax.tree.map(lambda own: 0.3 * array(*own.shape), shapes)
