"""Every method through the Python package, and its results and errors."""

import math
import pickle
import re
import subprocess
import sys

import pytest
from support.daemon import ROOT

import shapeguard
from shapeguard import Verdict

N = {"n": (4, 64, 12)}
SMALL = {"symbols": {"n": (4, 16, 8)}, "inputs": {"x": ["n", 3]}, "guards": []}
LARGE = {"symbols": {"n": (20, 64)}, "inputs": {"x": ["n", 3]}, "guards": []}


@pytest.fixture
def python_client(daemon):
    with shapeguard.Client(daemon.path) as connected:
        yield connected


def test_verdicts_and_their_points(python_client):
    assert python_client.decide("n // 2 <= n", symbols=N).verdict is Verdict.TRUE
    assert python_client.decide("n > 64", symbols=N).verdict is Verdict.FALSE
    decision = python_client.decide("x.shape[0] % 2 == 0", symbols=N, inputs={"x": ["n"]})
    assert (decision.verdict, decision.reason) == (Verdict.UNDECIDABLE, "varies")
    assert (decision.true_at["n"] % 2, decision.false_at["n"] % 2) == (0, 1)
    explained = python_client.decide("n % 2 == 0", symbols=N, assume="n % 4 == 0", explain=True)
    assert explained.explanation["assumptions"]


def test_no_verdict_passes_for_a_bool(python_client):
    decision = python_client.decide("n > 64", symbols=N)
    reuse = python_client.reuse([SMALL], {"inputs": {"x": [99, 3]}})
    for misuse in decision, decision.verdict, reuse:
        with pytest.raises(TypeError):
            bool(misuse)
    with pytest.raises(TypeError):
        assert decision.verdict == False  # noqa: E712
    assert {decision.verdict} == {Verdict.FALSE}


def test_fallbacks(python_client):
    assert python_client.guard_or_true("n == 5", symbols=N) == shapeguard.Fallback(True, False)
    assert not python_client.guard_or_false("n == 12", symbols=N)
    hinted = python_client.guard_or_false("n == 12", symbols=N, use_hints=True)
    assert (hinted.value, hinted.static, hinted.guard) == (True, False, "n == 12")


def test_bounds_and_simplify_with_every_spelling_of_a_symbol(python_client):
    huge = 2**70 + 1
    symbols = {"a": {"min": 1, "max": huge}, "b": [2, math.inf], "c": (None, 5)}
    assert python_client.bounds("4*a", symbols=symbols) == shapeguard.Bounds(
        4, 4 * huge, True, 4, 0
    )
    assert python_client.bounds("b - c", symbols=symbols).max is None
    assert python_client.simplify("a*b // b", symbols=symbols) == "a"


@pytest.mark.parametrize(
    ("params", "error", "kind"),
    [
        ({"expr": "1 +* 2"}, shapeguard.ExpressionSyntaxError, "syntax"),
        ({"expr": "m > 1"}, shapeguard.UnknownSymbolError, "unknown_symbol"),
        (
            {"expr": "n", "symbols": N, "assume": "n < 0"},
            shapeguard.ContradictionError,
            "contradiction",
        ),
        ({"expr": "(" * 50_000 + "1" + ")" * 50_000}, shapeguard.LimitError, "limit"),
        ({"expr": "1", "env": "none"}, shapeguard.NotFoundError, "not_found"),
        (
            {"expr": "n", "symbols": {"n": {"maximum": 3}}},
            shapeguard.InvalidRequestError,
            "invalid",
        ),
    ],
)
def test_errors_keep_their_kind(python_client, params, error, kind):
    with pytest.raises(error) as raised:
        python_client.call("decide", **params)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.kind, copy.code) == (error, kind, raised.value.code)
    assert kind != "syntax" or raised.value.column == 4
    assert python_client.decide("1 < 2").verdict is Verdict.TRUE


def test_batches_keep_their_order(python_client):
    decisions = python_client.decide_all([f"{i} % 3 == 0" for i in range(1300)])
    assert [d.verdict is Verdict.TRUE for d in decisions] == [i % 3 == 0 for i in range(1300)]
    calls = [("simplify", {"expr": "2 + 3"}), ("decide", {"expr": "?"})]
    result, error = python_client.batch(calls, return_errors=True)
    assert (result["expr"], error.kind) == ("5", "syntax")
    with pytest.raises(shapeguard.ExpressionSyntaxError):
        python_client.batch(calls)
    assert python_client.batch([]) == []


def test_environments(python_client):
    with python_client.environment(symbols=N) as env:
        env.declare({"m": (1, None)}, {"x": ["n", "m"]})
        env.assume("n % 4 == 0")
        with env.assuming("m == n"):
            assert env.decide("x.numel() % 16 == 0").verdict is Verdict.TRUE
        with pytest.raises(shapeguard.ContradictionError), env.assuming("n == 5"):
            pass
        verdicts = [d.verdict for d in env.decide_all(["x.numel() % 16 == 0", "n % 2 == 0"])]
        assert verdicts == [Verdict.UNDECIDABLE, Verdict.TRUE]
        assert env.guard_or_false("n <= 32", use_hints=True)
        assert env.contract()["guards"] == ["n <= 32"]
        name = env.id
    for closed in lambda: env.decide("n > 1"), lambda: python_client.call("env.push", env=name):
        with pytest.raises(shapeguard.NotFoundError):
            closed()


def test_check(python_client):
    assert python_client.check(SMALL)
    report = python_client.check({**SMALL, "guards": ["n <= 10"]})
    assert not report
    assert (report.violations[0].kind, report.violations[0].at) == ("range", {"n": 11})
    assert report.fix["symbols"]["n"]["max"] == 10
    assert "n = 11" in repr(report)
    assert not python_client.check({**SMALL, "unread": ["a guard"]})


def test_guards_reuse_coverage_and_diff(python_client):
    emitted = {}
    exec(python_client.guard(SMALL), emitted)
    assert [emitted["accepts"]({"x": (size, 3)}) for size in (16, 17)] == [True, False]
    assert "dispatch" in python_client.guard([SMALL, LARGE], "c")
    everything = {"symbols": N, "inputs": {"x": ["n", 3]}}
    assert python_client.reuse([SMALL, LARGE], {"inputs": {"x": [30, 3]}})["entry"] == 1
    assert 16 < python_client.coverage([SMALL, LARGE], everything)["gap"]["x"][0] < 20
    assert python_client.diff(SMALL, LARGE)["status"] == "narrowed"


def test_caches(python_client):
    cache, copy = python_client.cache("python"), python_client.cache("python-copy")
    request = {"inputs": {"x": [30, 3]}}
    assert [cache.add(SMALL), cache.add(LARGE)] == [0, 1]
    cache.remove(0)
    copy.load(cache.dump())
    assert copy.reuse(request)["entry"] == 1
    assert copy.describe()["hits"] == 1
    assert cache.coverage(request)["covered"] is True
    cache.clear()
    assert cache.reuse(request)["action"] == "recompile"
    cache.drop()
    with pytest.raises(shapeguard.NotFoundError):
        cache.reuse(request)


def test_the_package_has_the_programs_version(python_client):
    assert python_client.status()["version"] == shapeguard.__version__


def test_the_core_needs_only_the_standard_library():
    script = "import shapeguard; print(shapeguard.simplify('6 * 7'))"
    source = ROOT / "clients" / "python" / "src"
    assert (
        subprocess.check_output([sys.executable, "-S", "-B", "-c", script], cwd=source) == b"42\n"
    )


def test_the_manuals_examples_run():
    page = (ROOT / "docs" / "python.md").read_text().split("## PyTorch")[0]
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    assert examples
    exec("".join(examples), {})


def test_a_daemon_that_is_too_old_says_so(python_client, monkeypatch):
    monkeypatch.setattr(shapeguard, "__version__", "99.0.0")
    with pytest.raises(shapeguard.InvalidRequestError, match=r"too old.*this package is 99\.0\.0"):
        python_client.call("a_later_method")


def test_questions_of_code_generators(python_client):
    assert python_client.fits("n * 2", 16, symbols=N)
    fit = python_client.fits("m / 2", 8, widest=True, symbols=N, let={"m": "n * n"}, dialect="c")
    assert (bool(fit), fit.at, fit.widest) == (False, {"n": 12}, {"n": {"min": 4, "max": 11}})
    assert python_client.point(symbols=N, assume="n % 7 == 2") == {"n": 9}
    assert python_client.decide("n // (n - 5) < 99", symbols=N).raises_at == {"n": 5}
    with python_client.environment(symbols=N) as env:
        env.let(half="n // 2")
        assert env.bounds("half").max == 32


def test_sizes_and_the_nearest(python_client):
    contract = LARGE | {"guards": ["n % 8 == 0"]}
    assert python_client.sizes(contract)["sentences"] == ["n: multiples of 8, from 24 to 64"]
    nearest = python_client.nearest(contract, {"x": (50, 3)}, {"n": (20, 52)})
    assert (nearest["above"], nearest["below"]) == (None, {"x": [48, 3]})
