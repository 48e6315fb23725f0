"""`assist()`: lets JAX ask the daemon about symbolic sizes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import jax

from shapeguard._client import Client, default_client
from shapeguard._errors import Error
from shapeguard._results import Json, Point
from shapeguard.covering import Served, words
from shapeguard.covering.gaps import Gaps
from shapeguard.jax._internals import in_charge
from shapeguard.jax._judge import Request
from shapeguard.jax._proofs import Proofs
from shapeguard.jax._tracer import Exported, JaxTracer

_ABOUT_SIZES = (
    jax.errors.InconclusiveDimensionOperation,
    TypeError,
    ValueError,
    IndexError,
    AssertionError,
)


def _fix(tracer: JaxTracer, served: Served[Exported]) -> Json:
    """Ranges and multiples, if `check` finds some that imply the conditions; or else those."""
    space = tracer.space
    symbols = {name: own | {"hint": served.point[name]} for name, own in space.symbols.items()}
    report = space.client.check(space.contract(served.conditions) | {"symbols": symbols})
    fix = report.fix or {"symbols": {}, "assume": [text for text, _ in served.conditions]}
    fixes_a_size = any(own.get("min", 0) == own.get("max") for own in fix["symbols"].values())
    return {"symbols": {}, "assume": [t for t, _ in served.conditions]} if fixes_a_size else fix


def _where(tracer: JaxTracer, point: Point) -> str:
    place = f"{words.point_text(point)}, with {words.shapes_text(tracer.space.shapes_at(point))}"
    if failure := tracer.failure_at(point):
        line = [words.line_text(failure.line)] if failure.line else []
        return "\n  ".join([f"the function itself fails at {place}", *line])
    return f"the function takes another path at {place}; shapeguard.jax.export serves both"


def _explanation(tracer: JaxTracer) -> str | None:
    if not tracer.space.symbols:
        return None
    served = tracer.working_point()
    with Gaps(tracer.space) as gaps:
        if served:
            gaps.add(served.conditions)
        point = gaps.smallest()
    if point is None or not (served or tracer.failure_at(point)):
        return None
    lines = [f"shapeguard: {_where(tracer, point)}"]
    lines += (
        [
            f"Under assist() it exports with these added: {line}"
            for line in tracer.declarations(_fix(tracer, served))
        ]
        if served
        else []
    )
    return "\n  ".join(lines)


class _Session(Proofs):
    def refused(self, error: Exception, request: Request) -> None:
        if not self.is_working or not isinstance(error, _ABOUT_SIZES):
            return
        with contextlib.suppress(Error, ValueError):
            if explanation := _explanation(JaxTracer(self.client, request, self.effort)):
                message = str(error.args[0]).rstrip("\n") if error.args else ""
                error.args = (f"{message}\n\n{explanation}\n", *error.args[1:])


@contextlib.contextmanager
def assist(client: Client | None = None, *, effort: int | None = None) -> Iterator[None]:
    """Has JAX prove comparisons of symbolic sizes with shapeguard, in every thread, in the block.

    A `==` in the caller's code that depends on the sizes raises, where JAX would say False.
    `effort` is the budget of one question. If the daemon is gone there is one `ShapeguardWarning`,
    and JAX decides for itself. JAX's caches are cleared when the block begins and when it ends.
    """
    with in_charge(_Session(client or default_client, effort), of_all_threads=True):
        yield
