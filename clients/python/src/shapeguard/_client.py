"""Every method of the daemon."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from shapeguard._environment import Environment
from shapeguard._questions import Questions, Scope, with_plain_symbols
from shapeguard._results import Json, Report, Result
from shapeguard._transport import Transport

if TYPE_CHECKING:
    from typing_extensions import Unpack

Contract = Mapping[str, Any]


def _contract(contract: Contract) -> Json:
    return {"version": 1, **with_plain_symbols(contract)}


class Client(Questions):
    """A connection that threads may share, and that survives forks and restarts of the daemon.

    It uses the daemon at `socket`, or else a private one run from `program`. With neither, it looks
    at `SHAPEGUARD_SOCKET`, `SHAPEGUARD_BIN` and `PATH`, in that order, when it first needs to. A
    daemon that is `patience` seconds later than a request's `timeout_ms` counts as gone.
    """

    def __init__(
        self,
        socket: str | os.PathLike[str] | None = None,
        *,
        program: str | os.PathLike[str] | None = None,
        patience: float = 30.0,
    ) -> None:
        self._transport = Transport(
            os.fspath(socket) if socket else None, os.fspath(program) if program else None, patience
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return "default_client" if self is default_client else super().__reduce_ex__(protocol)

    def _send(self, method: str, params: Json) -> Any:
        return self._transport.call(method, params)

    def _send_batch(self, calls: list[tuple[str, Json]]) -> list[Any]:
        return self._transport.batch(calls)

    def environment(self, **scope: Unpack[Scope]) -> Environment:
        """Opens an environment. Use it in a `with` statement, or close it."""
        return Environment(self._transport, scope)

    def check(self, contract: Contract, **options: Any) -> Report:
        """Do the contract's guards hold over all that it declares?"""
        return Report.from_json(self.call("check", contract=_contract(contract), **options))

    def guard(
        self, contract: Contract | Sequence[Contract], format: str = "python", **options: Any
    ) -> str:
        """Stand-alone `accepts` and `contains` in "python" or "c"; for a list, a dispatcher."""
        if isinstance(contract, Mapping):
            options["contract"] = _contract(contract)
        else:
            options["contracts"] = [_contract(item) for item in contract]
        return str(self.call("guard", format=format, **options)["code"])

    def reuse(self, compiled: Sequence[Contract], request: Contract, **options: Any) -> Result:
        """Does one of the contracts accept every shape that the request declares?"""
        return self._serve("reuse", request, compiled=[*map(_contract, compiled)], **options)

    def coverage(self, compiled: Sequence[Contract], request: Contract, **options: Any) -> Result:
        """Do the contracts together accept every shape that the request declares?"""
        return self._serve("coverage", request, compiled=[*map(_contract, compiled)], **options)

    def _serve(self, method: str, request: Contract, **params: Any) -> Result:
        return Result(self.call(method, request=with_plain_symbols(request), **params))

    def diff(self, old: Contract, new: Contract, **options: Any) -> Result:
        """Does `new` accept all that `old` does?"""
        return Result(self.call("diff", old=_contract(old), new=_contract(new), **options))

    def cache(self, name: str) -> Cache:
        """The daemon's cache of this name, which the first `add` or `load` creates."""
        return Cache(self, name)

    def status(self) -> Json:
        """The daemon's version and counters."""
        result: Json = self.call("status")
        return result

    @property
    def program(self) -> str:
        """The path of the `shapeguard` program."""
        return self._transport.program

    @property
    def daemon_pid(self) -> int | None:
        """The process id of the private daemon, while there is one."""
        return self._transport.daemon_pid

    def close(self) -> None:
        """Hangs up, which ends a private daemon. A later call connects again."""
        self._transport.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Cache:
    """Contracts of compiled code, kept by the daemon. A restart loses them: `dump` and `load`."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self.name = name

    def _call(self, method: str, **params: Any) -> Json:
        result: Json = self._client.call(f"cache.{method}", cache=self.name, **params)
        return result

    def add(self, contract: Contract, **options: Any) -> int:
        """Returns the entry's index, which never changes."""
        return int(self._call("add", contract=_contract(contract), **options)["entry"])

    def reuse(self, request: Contract, **options: Any) -> Result:
        """`Client.reuse` on the entries."""
        return self._client._serve("reuse", request, cache=self.name, **options)

    def coverage(self, request: Contract, **options: Any) -> Result:
        """`Client.coverage` on the entries."""
        return self._client._serve("coverage", request, cache=self.name, **options)

    def describe(self) -> Json:
        """The entries, the capacity, and the counts of hits and misses."""
        return self._call("list")

    def remove(self, entry: int) -> None:
        """Removes one entry. The others keep their index."""
        self._call("remove", entry=entry)

    def clear(self) -> None:
        """Removes every entry."""
        self._call("clear")

    def drop(self) -> None:
        """Removes the cache itself."""
        self._call("drop")

    def dump(self) -> list[Json | None]:
        """The contracts by index, with None for those that were removed."""
        return list(self._call("dump")["contracts"])

    def load(self, contracts: Sequence[Contract | None]) -> None:
        """Fills the cache with what `dump` returned."""
        self._call("load", contracts=[item and _contract(item) for item in contracts])


default_client = Client()
