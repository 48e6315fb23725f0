"""A judge that says only what is proved, and lets no failure of the daemon's through to JAX."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from shapeguard._client import Client
from shapeguard._errors import Error, ShapeguardWarning, UnavailableError
from shapeguard._results import Json
from shapeguard.covering import words
from shapeguard.covering.space import names_in
from shapeguard.jax._facts import Facts, InternalNameError, overflow_text
from shapeguard.jax._internals import Inconclusive, in_charge
from shapeguard.jax._judge import Assertions, Claim, Judge, Scope, Size
from shapeguard.jax._sites import Site

Answer = TypeVar("Answer")

VERDICTS = {"true": True, "false": False}


def inconclusive(facts: Facts, claim: Claim, result: Json) -> Exception:
    text = facts.in_full(facts.text(claim))
    if "true_at" not in result:
        return Inconclusive(f"Symbolic dimension comparison '{text}' is inconclusive.")
    true_at, false_at = (
        words.point_text({name: n for name, n in result[key].items() if name in names_in(text)})
        for key in ("true_at", "false_at")
    )
    return Inconclusive(
        f"Symbolic dimension comparison '{text}' is inconclusive: it is true at {true_at}, and "
        f"false at {false_at}."
    )


class Proofs(Judge):
    """`known` has the facts of some scopes already."""

    def __init__(self, client: Client, effort: int | None, known: dict[Scope, Facts] | None = None):
        self.client, self.effort = client, effort
        self.is_working = True
        self._facts: dict[Scope, Facts | None] = {**(known or {})}
        self._has_warned = False

    def warn(self, cause: object) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"JAX goes on without shapeguard: {cause}", ShapeguardWarning, stacklevel=2
            )

    def _with_facts(self, scope: Scope, ask: Callable[[Facts], Answer]) -> Answer | None:
        try:
            if scope not in self._facts:
                self._facts[scope] = None
                self._facts[scope] = (
                    Facts(self.client, scope, self.effort) if self.is_working else None
                )
            facts = self._facts[scope]
            return ask(facts) if facts else None
        except InternalNameError:
            return None
        except Error as error:
            self.is_working &= not isinstance(error, UnavailableError)
            self.warn(error)
            return None

    def holds(self, scope: Scope, claim: Claim, site: Callable[[], Site]) -> bool | None:
        def ask(facts: Facts) -> bool | None:
            differs = claim.op == "==" and self.sample(claim.left) != self.sample(
                claim.right, scope
            )
            if differs and not site().is_branch:
                return False
            result = facts.decide(claim)
            if result["verdict"] in VERDICTS:
                return VERDICTS[result["verdict"]]
            if "true_at" in result if claim.op == ">=" else site().is_branch:
                raise inconclusive(facts, claim, result)
            return None

        return self._with_facts(scope, ask) if self.is_working else None

    def always(self, scope: Scope, claim: Claim) -> bool | None:
        result = (
            self._with_facts(scope, lambda facts: facts.decide(claim)) if self.is_working else None
        )
        return result and (False if "true_at" in result else VERDICTS.get(result["verdict"]))  # type: ignore[return-value]

    def integer(self, size: Size, site: Callable[[], Site]) -> int | None:
        value = self.sample(size)
        return (
            value
            if value is not None and self.always(size.scope, Claim(size, "==", value))
            else None
        )

    def sample(self, size: Size, scope: Scope = None) -> int | None:
        try:
            return self._with_facts(scope or size.scope, lambda facts: facts.value(size))
        except ZeroDivisionError:
            return 0

    def assertions(
        self, scope: Scope, sizes: Sequence[Size], shapes: Sequence[Sequence[Size]]
    ) -> Assertions:
        def ask(facts: Facts) -> Assertions:
            found = facts.overflows(sizes, shapes)
            for limit, at in found or ():
                warnings.warn(overflow_text(limit, at), ShapeguardWarning, stacklevel=2)
            return Assertions(sizes=() if found is None else sizes)

        return (self._with_facts(scope, ask) if self.is_working else None) or Assertions(
            sizes=sizes
        )

    def later(self) -> contextlib.AbstractContextManager[Any]:
        return in_charge(Proofs(self.client, self.effort))
