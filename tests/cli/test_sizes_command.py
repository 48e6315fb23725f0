"""`sizes` in a terminal and as a picture."""

import json
import subprocess
import xml.etree.ElementTree as ET

import pytest
from support.contracts import simple
from support.daemon import ROOT

EXAMPLES = ROOT / "docs" / "examples"
RANGES = "--dim=height=1..1024", "--dim=width=1..1024"


@pytest.fixture
def sizes(program, tmp_path):
    def call(source, *flags, status=0):
        if isinstance(source, dict):
            (tmp_path / "contract.json").write_text(json.dumps(source))
            source = tmp_path / "contract.json"
        done = subprocess.run([program, "sizes", source, *flags], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return call


def test_the_picture_in_the_docs_is_current(sizes):
    assert (
        sizes(EXAMPLES / "unet.onnx", *RANGES, "--format=svg")
        == (EXAMPLES / "sizes.svg").read_text()
    )


def test_a_strip_for_one_size(sizes):
    assert "\n  ··█··█··█··\n" in sizes(simple(["n % 3 == 0"], n=(1, 11)))


def test_names_cannot_break_the_picture(sizes):
    contract = simple(["n < 5"], {"<x>&\x1b": ["n + 1"]}, n=(1, 9))
    picture = ET.fromstring(sizes(contract, "--format=svg"))
    assert "from 2 to 5" in "".join(picture.itertext())
    assert "\x1b" not in sizes(contract)


@pytest.mark.parametrize(
    ("shape", "shown", "status"),
    [
        ("image=1x3x301x302", "pad to image=1x3x304x304\n  crop to image=1x3x300x300", 0),
        ("image=1x3x300x300", "works", 0),
        ("imag=1x3x300x300", "did you mean", 2),
        ("image=300x300", "has 4 dimensions", 2),
    ],
)
def test_near(sizes, shape, shown, status):
    assert shown in sizes(EXAMPLES / "unet.onnx", *RANGES, "--near", shape, status=status)[-110:]


def test_the_status_says_whether_any_size_works_and_all_was_examined(sizes):
    sizes(simple(["n > 9"], n=(1, 9)), status=1)
    assert "--allow large_sizes" in sizes(EXAMPLES / "unet.onnx", status=3)
    sizes(EXAMPLES / "unet.onnx", "--allow=large_sizes")
