"""`explain` on PyTorch's own error messages."""

import json
import subprocess
import textwrap

import pytest
from support.daemon import ROOT

MESSAGES = ROOT / "tests" / "fixtures" / "messages"


@pytest.fixture
def explain(program):
    def call(text, *flags):
        command = [program, "explain", *flags]
        return subprocess.run(command, input=text, capture_output=True, text=True)

    return call


@pytest.fixture(params=["2.10", "2.14"])
def message(request):
    return lambda name: (MESSAGES / request.param / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "flags", "shown"),
    [
        ("too-long", [], ["n = 41", 'n = Dim("n", min=4, max=40)']),
        ("odd", [], ["n = 5", '_n = Dim("_n", min=2, max=32)', "n = 2*_n"]),
        ("one-size", [], ["n = 50", 'n = Dim("n", min=4, max=49)']),
        ("one-size", ["--example", "n=60"], ['n = Dim("n", min=51, max=64)']),
        ("no-minimum", [], ['n = Dim("n", min=2, max=49)', "gives no minimum for n"]),
        ("no-minimum", ["--range", "n=1..64"], ['n = Dim("n", min=1, max=49)']),
        ("no-maximum", [], ["8 <= n fails at n = 3", 'n = Dim("n", min=8)']),
        ("square", [], ["n = 7", 'n = Dim("n", min=4, max=6)']),
        ("specialised", [], ["specialized", "len("]),
        ("fixed-window", [], ["n//2 == 10", 'n = Dim("n", min=20, max=21)']),
        ("tied", [], ["m == n + 1"]),
        ("branch", [], ["u0 > s77"]),
    ],
)
def test_guards_that_really_fail(explain, message, name, flags, shown):
    done = explain(message(name), *flags)
    assert done.returncode == 1
    for text in shown:
        assert text in done.stdout


@pytest.mark.parametrize("name", ["valid", "two-chunks", "never-taken"])
def test_guards_that_always_hold(explain, message, name):
    done = explain(message(name))
    assert done.returncode == 0
    assert "assist()" in done.stdout
    assert "Dim(" not in done.stdout


def test_a_conclusion_counts_only_where_no_guard_is_listed(explain, message):
    lines = message("two-chunks").splitlines(keepends=True)
    done = explain("".join(line for line in lines if "Not all values" not in line))
    assert done.returncode == 1
    assert "specialized to n = 9" in done.stdout


def test_each_guard_gets_its_own_verdict(explain, message):
    done = explain(message("valid") + message("too-long"))
    assert done.returncode == 1
    assert "holds: n//2 <= n" in done.stdout


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: f"Traceback (most recent call last):\n{text}\nDuring handling:\n\n{text}",
        lambda text: textwrap.indent(text, "E    "),
        lambda text: textwrap.indent(text, "[rank0]: 12:00:01 "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\033[31m{text}\033[0m".replace(".\n", ".\033[0m\n"),
        lambda text: "\n".join(textwrap.fill(line, 60) for line in text.splitlines()),
        lambda text: text.replace("4 <= n <= 64", "VR[4, 64]"),
        repr,
        json.dumps,
    ],
)
def test_however_it_is_pasted(explain, message, paste):
    assert explain(paste(message("odd"))).stdout == explain(message("odd")).stdout != ""


def test_a_marked_global_of_torch_compile(explain, message):
    size = "G['x'].size()[0]"
    text = message("too-long").replace("L['x'].size()[0]", size)
    done = explain(text.replace("n = ", f"{size} = ").replace("<= n <=", f"<= {size} <="))
    assert done.returncode == 1
    assert "fails at global_x_0 = 41" in done.stdout


def test_ranges_as_a_program_prints_them(explain, message):
    ranges = "Range constraints: {u0: VR[0, 3], zuf0: VR[-oo, oo], 2*s77: VR[8, int_oo]}\n"
    question = message("branch").replace("u0 > s77", "u0 < s77")
    assert explain(question).returncode == 1
    assert explain(question + ranges).returncode == 0


def test_json_is_the_result_of_check(explain, message):
    result = json.loads(explain(message("too-long"), "--format", "json").stdout)
    assert result["fix"]["symbols"]["n"]["max"] == 40


@pytest.mark.parametrize("extra", ["  - Something new went wrong.", "  - Not all values of n = L["])
def test_what_cannot_be_read_never_passes(explain, message, extra):
    done = explain(message("valid").replace("Suggested", f"{extra}\nSuggested"))
    assert done.returncode == 3
    assert extra[4:] in done.stdout


def test_an_error_that_was_copied_from_a_web_page(explain, message):
    copied = explain(message("odd").replace(" ", "\N{NO-BREAK SPACE}"))
    assert (copied.returncode, copied.stdout) == (1, explain(message("odd")).stdout)


def test_bad_input(explain, message):
    assert "none of PyTorch's complaints" in explain("KeyError: 'x'").stderr
    assert explain("").returncode == 2
    assert "mentions `m`" in explain(message("odd"), "--range", "m=1..2").stderr


RUNNING = "[ONNXRuntimeError] : 1 : FAIL : Non-zero status code returned while running "
CONCAT = (
    f"{RUNNING}Concat node. Name:'/up.1/Concat' Status Message: concat.cc:154 PrepareForCompute "
    "Non concat axis dimensions must match: Axis 2 has mismatched dimensions of 33 and 32"
)


@pytest.mark.parametrize(
    ("text", "status", "shown"),
    [
        (CONCAT, 1, ["Concat /up.1/Concat joins tensors that differ on axis 2", "--model"]),
        (
            f"{RUNNING}Gather node. Name:'g' Status Message: indices element out of data bounds, "
            "idx=512 must be within the inclusive range [-512,511]",
            1,
            ["Gather g looks up the index 512"],
        ),
        (
            f"{RUNNING}Foo node. Name:'f' Status Message: something new",
            1,
            ["Foo f", "something new"],
        ),
        (
            "Got invalid dimensions for input: x for the following indices\n index: 0 Got: 2 "
            "Expected: 1\n Please fix either the inputs/outputs or the model.",
            1,
            ["x has 2 in dimension 0", "shapeguard repair"],
        ),
        (
            "[TRT] [E] IExecutionContext::setInputShape: Error Code 3: API Usage Error (Set "
            "dimension [9,3] for tensor x does not satisfy any optimization profiles. Valid range "
            "for profile 0: [1,3]..[8,3].)",
            1,
            ["x is [9,3]", "--maxShapes"],
        ),
        ("Symbolic dimension comparison 'a' < '3' is inconclusive.", 1, ["fails at a = 3"]),
        ("Symbolic dimension comparison 'floordiv(a, 2)' <= 'a' is inconclusive.", 0, ["assist()"]),
        ("add got incompatible shapes for broadcasting: (a, 3), (b, 3).", 1, ["a == b fails"]),
    ],
)
def test_other_runtimes(explain, text, status, shown):
    done = explain(text)
    assert done.returncode == status
    assert [words for words in shown if words not in " ".join(done.stdout.split())] == []


def test_the_model_gives_the_cause_and_a_fix(explain):
    flags = (
        "--model",
        ROOT / "docs/examples/unet.onnx",
        "--dim=height=32..512",
        "--dim=width=32..512",
    )
    assert "fix: height % 4 == 0 and width % 4 == 0" in explain(CONCAT, *flags).stdout
    other = explain(CONCAT.replace("/up.1/Concat", "/up.1/Concat_7"), *flags).stdout
    assert "no size was found at which /up.1/Concat_7" in " ".join(other.split())
