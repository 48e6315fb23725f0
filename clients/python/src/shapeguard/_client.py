"""Every method of the daemon."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from shapeguard._environment import Environment
from shapeguard._errors import InvalidRequestError
from shapeguard._models import Dims, ModelSource, dims_param, model_params, take_model_options
from shapeguard._questions import Questions, Scope, with_plain_symbols
from shapeguard._results import Json, Report, Result
from shapeguard._transport import Transport

if TYPE_CHECKING:
    from typing_extensions import Unpack

Contract = Mapping[str, Any]
Code = Contract | ModelSource


def _contract(contract: Code) -> Json:
    if not isinstance(contract, Mapping):
        return model_params(contract)
    if "path" in contract or "bytes" in contract:
        source = contract.get("path", contract.get("bytes"))
        params = model_params(source) if "path" in contract or isinstance(source, bytes) else {}
        return {**contract, **params, "dims": dims_param(contract.get("dims", ()))}
    return {"version": 1, **with_plain_symbols(contract)}


def _declared(contract: Code, dims: Dims | None, options: Json) -> Json:
    """The contract with these ranges. It takes the options that belong to a model."""
    code, own = _contract(contract), take_model_options(options)
    if dims is not None:
        own["dims"] = dims_param(dims)
    if own and "path" not in code and "bytes" not in code:
        code = model_params(json.dumps(code).encode())
    return {**code, **own}


class Client(Questions):
    """A connection that threads may share, and that survives forks and restarts of the daemon.

    It uses the daemon at `socket`, or else a private one run from `program`. With neither, it looks
    at `SHAPEGUARD_SOCKET`, `SHAPEGUARD_BIN`, its own wheel and `PATH`, in that order. A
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
        try:
            return self._transport.call(method, params)
        except InvalidRequestError as error:
            if method == "status" or not (older := self._older_version()):
                raise
            message = f"{error}. The daemon may be too old for this: it is {older}. Restart it"
            raise InvalidRequestError(message, error.code, error.data) from None

    def _older_version(self) -> str | None:
        """The daemon's version, if it is older than this package, and so may lack something."""
        from shapeguard import __version__

        version = str(self._transport.call("status", {})["version"])
        own, other = ([int(part) for part in text.split(".")] for text in (__version__, version))
        return f"shapeguard {version}, and this package is {__version__}" if other < own else None

    def _send_batch(self, calls: list[tuple[str, Json]]) -> list[Any]:
        return self._transport.batch(calls)

    def environment(self, **scope: Unpack[Scope]) -> Environment:
        """Opens an environment. Use it in a `with` statement, or close it."""
        return Environment(self._transport, scope)

    def import_model(self, model: ModelSource, dims: Dims | None = None, **options: Any) -> Json:
        """The contract of a model: a path, or the bytes of a file, which needs no weights.

        `dims` gives the intended ranges, such as `{"batch": (1, 64)}` or `{"x.0": (4, None)}`.
        """
        result: Json = self.call("import", **model_params(model, dims), **options)
        return result

    def shapes(self, model: ModelSource, dims: Dims | None = None, **options: Any) -> Json:
        """The shape of each tensor of a model as formulas, and what the model costs."""
        result: Json = self.call("shapes", **model_params(model, dims), **options)
        return result

    def check(self, contract: Code, dims: Dims | None = None, **options: Any) -> Report:
        """Do the guards of a contract or a model hold over all that it declares, or over `dims`?"""
        code = _declared(contract, dims, options)
        return Report.from_json(self.call("check", contract=code, **options))

    def explain(
        self,
        error: str | BaseException,
        model: Code | None = None,
        dims: Dims | None = None,
        **options: Any,
    ) -> Report:
        """Finds the cause in an error about shapes. With the `model`, it checks the node named."""
        if model is not None:
            options["model"] = _declared(model, dims, options)
        return Report.from_json(self.call("explain", text=str(error), **options))

    def guard(self, contract: Code | Sequence[Code], format: str = "python", **options: Any) -> str:
        """Stand-alone `accepts` and `contains` in "python" or "c"; for a list, a dispatcher."""
        if isinstance(contract, Mapping | str | bytes | os.PathLike):
            options["contract"] = _contract(contract)
        else:
            options["contracts"] = [_contract(item) for item in contract]
        return str(self.call("guard", format=format, **options)["code"])

    def reuse(self, compiled: Sequence[Code], request: Contract, **options: Any) -> Result:
        """Does one of the contracts accept every shape that the request declares?"""
        return self._serve("reuse", request, compiled=[*map(_contract, compiled)], **options)

    def coverage(self, compiled: Sequence[Code], request: Contract, **options: Any) -> Result:
        """Do the contracts together accept every shape that the request declares?"""
        return self._serve("coverage", request, compiled=[*map(_contract, compiled)], **options)

    def _serve(self, method: str, request: Contract, **params: Any) -> Result:
        return Result(self.call(method, request=with_plain_symbols(request), **params))

    def diff(self, old: Code, new: Code, **options: Any) -> Result:
        """Does `new` accept all that `old` does?"""
        return Result(self.call("diff", old=_contract(old), new=_contract(new), **options))

    def nearest(
        self,
        contract: Code,
        shapes: Mapping[str, Sequence[int]],
        dims: Dims | None = None,
        **options: Any,
    ) -> Result:
        """The accepted shapes to pad to, `above`, and to crop to, `below`. Each may be None."""
        code = _declared(contract, dims, options)
        return Result(self.call("nearest", contract=code, shapes=shapes, **options))

    def sizes(self, contract: Code, dims: Dims | None = None, **options: Any) -> Result:
        """Which sizes are accepted: as `sentences`, and as the range of each size."""
        code = _declared(contract, dims, options)
        return Result(self.call("sizes", contract=code, **options))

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

    def add(self, contract: Code, **options: Any) -> int:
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
