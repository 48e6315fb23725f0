"""What the hooks ask of whoever answers for JAX."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shapeguard.jax._sites import Site

Size = Any  # an integer, or a symbolic one
Scope = Any


class Claim(NamedTuple):
    """`op` is ==, !=, >= or <. Never compare claims, since that compares their sizes."""

    left: Size
    op: str
    right: Size

    def negated(self) -> Claim:
        return self._replace(op={"==": "!=", "!=": "==", ">=": "<", "<": ">="}[self.op])


class Request(NamedTuple):
    """`exporter` is what `jax.export.export` gives for the jitted `function`."""

    function: Any
    exporter: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Judge(abc.ABC):
    """An answer of None leaves the question to JAX."""

    @abc.abstractmethod
    def holds(self, scope: Scope, claim: Claim, site: Callable[[], Site]) -> bool | None:
        """For `==` and `>=`. It may raise `Inconclusive`."""

    @abc.abstractmethod
    def always(self, scope: Scope, claim: Claim) -> bool | None:
        """False if the claim is known not to hold everywhere."""

    @abc.abstractmethod
    def integer(self, size: Size, site: Callable[[], Site]) -> int | None:
        """For code that needs a plain one, such as `range`."""

    @abc.abstractmethod
    def sample(self, size: Size) -> int | None:
        """The value at one point of the scope, so that equal sizes hash alike."""

    @abc.abstractmethod
    def assertions(
        self, scope: Scope, sizes: Sequence[Size], shapes: Sequence[Sequence[Size]]
    ) -> Assertions:
        """For a program that computes these sizes in 32 bits, from inputs of these shapes."""

    @abc.abstractmethod
    def later(self) -> contextlib.AbstractContextManager[Any]:
        """A block that knows what this one does, in which to export a gradient."""

    def refused(self, error: Exception, request: Request) -> None:  # noqa: B027
        """`jax.export` is about to raise."""


@dataclasses.dataclass
class Assertions:
    """What a program checks before it runs: claims, and that sizes have no more than 32 bits."""

    claims: Sequence[tuple[Claim, str]] = ()
    sizes: Sequence[Size] = ()
