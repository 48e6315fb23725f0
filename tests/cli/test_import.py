"""Reading archives, contract files and intended ranges. The archives are PyTorch's own."""

import json
import subprocess
import zipfile

import pytest
from support.daemon import ROOT

ARCHIVES = ROOT / "tests" / "fixtures" / "archives"
PLAIN = ARCHIVES / "2.14" / "plain.pt2"
CONTRACT = {
    "version": 1,
    "symbols": {"n": {"min": 4, "max": 64, "hint": 12}},
    "inputs": {"x": ["n", 3]},
    "guards": ["n % 2 == 0"],
    "name": "größe 𝑛",  # noqa: RUF001
}


@pytest.fixture
def run(program):
    def call(*words, **options):
        return subprocess.run([program, *map(str, words)], capture_output=True, **options)

    return call


@pytest.fixture
def imported(run):
    def call(*words, status=0, **options):
        done = run("import", *words, **options)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return call


@pytest.fixture
def refusal(run):
    def call(*words):
        done = run("import", *words)
        assert (done.returncode, done.stdout) == (2, b"")
        return done.stderr.decode()

    return call


@pytest.fixture(params=["2.10", "2.14"])
def archive(request):
    return lambda name: ARCHIVES / request.param / f"{name}.pt2"


def edited(source, target, edit):
    """A copy of an archive whose model.json has been through `edit`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("models/model.json"):
                model = json.loads(data)
                edit(model)
                data = json.dumps(model)
            new.writestr(name, data)
    return target


def test_a_plain_archive(imported, archive):
    assert imported(archive("plain")) == {
        "version": 1,
        "symbols": {"x_0": {"min": 3, "max": 20, "hint": 7}},
        "inputs": {"x": ["x_0", 2]},
    }


def test_shared_and_derived_dimensions(imported, archive):
    contract = imported(archive("derived"))
    assert [dims[0] for dims in contract["inputs"].values()] == [
        "x_0",
        "x_0",
        "x_0 + 1",
        "8*blocks_0_base",
    ]
    assert contract["symbols"]["blocks_0_base"] == {"min": 2, "max": 9, "hint": 3}


@pytest.mark.parametrize("name", ["nested", "nested-strict"])
def test_nested_inputs_have_their_paths_as_names(imported, archive, name):
    contract = imported(archive(name))
    paths = ["batch.ids.0", "batch.ids.1", "extras.bias", "pair.left", "pair.right", "scale"]
    assert list(contract["inputs"]) == paths
    sizes = ["batch_ids_1_0", "extras_bias_0", "pair_right_0", "scale_0"]
    for total, holds in (10, True), (11, False):
        point = dict.fromkeys(sizes, total)
        assert all(eval(guard, point) for guard in contract["guards"]) == holds


def test_promises_about_counts_are_assumed_and_shown(imported, archive):
    contract = imported(archive("promised"))
    assert contract["symbols"]["index_0"] == {"min": 0, "data_dependent": True}
    assert contract["assume"] == ["0 <= index_0 <= 20", "index_0 % 2 == 0", "index_0 <= x_0"]
    assert all(any(promise in note for note in contract["notes"]) for promise in contract["assume"])
    assert "guards" not in contract


@pytest.mark.parametrize(
    ("name", "dims", "kind", "failing"),
    [
        ("plain", [], None, None),
        ("plain", ["x.0=5..10"], None, None),
        ("plain", ["x.0=12..20"], None, None),  # without the example
        ("plain", ["x.0=3..64"], "range", 21),
        ("plain", ["x.shape[-2]=1..20"], "range", 1),
        ("plain", ["x.1=2..4"], "specialized", 3),
        ("automatic", ["x.0=1.."], None, None),
        ("narrowed", [], None, None),
        ("narrowed", ["x.0=4..64"], "range", 12),
        ("specialised", [], None, None),
        ("specialised", ["x.0=4..64"], "specialized", 4),
        ("derived", ["x.0=3..20", "same.0=3..20", "longer.0=4..21", "blocks.0=16..72"], None, None),
        ("derived", ["longer.0=4..30"], "range", 21),
        ("derived", ["x.0=3..20", "same.0=3..10"], "range", None),
        ("derived-narrowed", [], "range", 48),
        ("nested", ["batch_ids_1.0=3..4"], None, None),
        ("nested-strict", [], "range", None),
        ("variadic", [], "range", None),
        ("variadic", ["parts_0.0=3..5", "parts_1.0=3..8"], None, None),
        ("integer", ["extra.0=0..20"], None, None),
        ("integer", ["extra.0=0..21"], "range", 20),
        ("deferred", [], "range", 5),
        ("promised", [], None, None),
        ("baked", [], "data_dependent", None),
        ("baked-in-region", [], "data_dependent", None),
    ],
)
def test_what_check_finds(run, archive, name, dims, kind, failing):
    done = run(
        "check",
        archive(name),
        *(f"--dim={dim}" for dim in dims),
        "--format=json",
        "--allow=small_sizes",
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"]) == ((1, "violated") if kind else (0, "ok"))
    assert {violation["kind"] for violation in result["violations"]} == {kind} - {None}
    assert not failing or result["violations"][0]["shapes"]["x"][0] == failing


def test_a_dimension_that_was_never_dynamic_blames_no_code(run, archive):
    assert b"len(x)" in run("check", archive("specialised"), "--dim=x.0=2..9").stdout
    static = run("check", archive("plain"), "--dim=x.1=2..9")
    assert static.returncode == 1
    assert b"len(x)" not in static.stdout
    assert b"Export again with a Dim" in static.stdout


def test_a_specialised_size_is_noted(imported, archive):
    (note,) = imported(archive("specialised"))["notes"]
    assert "L['x'].size()[0] == 7" in note


def test_sizes_below_two_are_unproved(run, archive):
    done = run("check", archive("automatic"), "--dim=x.0=1..8", "--format=json")
    (item,) = json.loads(done.stdout)["unchecked"]
    assert (done.returncode, item["kind"]) == (3, "small_sizes")
    assert all(way in item["message"] for way in ("minimum", "shapeguard.torch.export", "--allow"))
    assert run("check", archive("automatic"), "--dim=x.0=2..8").returncode == 0


@pytest.mark.parametrize("guard", ["L['x'].is_cuda", "L['self'].w.size()[0] == 3", "f(1) +"])
def test_an_unread_guard_is_listed_and_never_passes(run, imported, tmp_path, guard):
    path = edited(PLAIN, tmp_path / "a.pt2", lambda model: model["guards_code"].append(guard))
    contract = imported(path, status=3)
    assert contract["unread"][0].startswith(guard)
    assert run("check", path).returncode == 3
    assert run("check", "-", input=json.dumps(contract).encode()).returncode == 3


def test_an_archive_without_guards_is_unproved(imported, tmp_path):
    path = edited(PLAIN, tmp_path / "a.pt2", lambda model: model.pop("guards_code"))
    assert "guards_code" in imported(path, status=3)["unread"][0]


def test_strides_are_opaque(run, tmp_path):
    guards = ["L['batch']['ids'][1].stride()[0] == 2"]
    path = edited(
        ARCHIVES / "2.14/nested.pt2", tmp_path / "a", lambda m: m.update(guards_code=guards)
    )
    assert run("check", path).returncode == 1


def test_the_weights_are_never_read(imported, tmp_path):
    path = edited(PLAIN, tmp_path / "a.pt2", lambda model: None)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("archive/data/weights/weight_0", b"W" * 1000)
    path.write_bytes(path.read_bytes().replace(b"W" * 1000, b"X" * 1000))
    assert imported(path) == imported(PLAIN) == imported("-", input=PLAIN.read_bytes())


def test_one_of_several_programs_must_be_named(imported, refusal, tmp_path):
    path = edited(PLAIN, tmp_path / "a.pt2", lambda model: None)
    with zipfile.ZipFile(path, "a") as both, zipfile.ZipFile(ARCHIVES / "2.14/baked.pt2") as other:
        both.writestr("archive/models/second.json", other.read("archive/models/model.json"))
    assert "model, second" in refusal(path)
    assert imported(f"{path}#second") == imported(ARCHIVES / "2.14/baked.pt2")


def test_damaged_archives(refusal, tmp_path):
    path = edited(PLAIN, tmp_path / "a.pt2", lambda model: None)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert "a.pt2: is a truncated" in refusal(path)
    path.write_bytes(whole.replace(b'"max_val": 20', b'"max_val": 29'))
    assert "checksum" in refusal(path)
    edited(PLAIN, path, lambda model: model["schema_version"].update(major=9))
    assert "schema version 9" in refusal(path)
    with zipfile.ZipFile(path, "w") as checkpoint:
        checkpoint.writestr("model/data.pkl", b"\x80\x02.")
    assert "torch.save" in refusal(path)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_contracts_in_any_encoding(imported, encoding, newline):
    text = json.dumps(CONTRACT, indent=1, ensure_ascii=False).replace("\n", newline)
    assert imported("-", input=text.encode(encoding)) == CONTRACT


@pytest.mark.parametrize("respell", [str, float, lambda number: f"{number}.0"])
def test_numbers_in_any_spelling(run, respell):
    respelt = json.loads(json.dumps(CONTRACT), parse_int=lambda digits: respell(int(digits)))
    outputs = [run("import", "-", input=json.dumps(c).encode()).stdout for c in (respelt, CONTRACT)]
    assert outputs[0] == outputs[1] != b""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"symbols": {\n"n": {"min": 4', "line 2"),
        (b'{"symbols": {"n": {"min": 4.5}}}', "`min` of symbol `n`"),
        (b'{"symbols": {"n": {}, "n": {}}}', "twice"),
        (b'{"symbols": {"n": {"maximum": 4}}}', "maximum"),
        (b'{"version": 2, "symbols": {}}', "version"),
        (b'{"name": "left-pad"}', "no contract"),
        (b"symbols:\n  n: 4", "neither"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\xff\xfe{\x00}", "middle of a character"),
        (b'{"a": "\x00"}', "NUL"),
    ],
)
def test_other_files_are_refused_with_the_cause(refusal, tmp_path, content, cause):
    (tmp_path / "file.json").write_bytes(content)
    message = refusal(tmp_path / "file.json")
    assert "file.json: " in message
    assert cause in message


def test_a_missing_file_or_a_folder(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "none")
    assert "directory" in refusal(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        "# intended\r\n x.0 = 4..64  # rows\r\n\r\n",
        "--dim x.0=4..64",
        "x.0=VR[4, 64]",
        '{"x.0": [4, 64]}',
        '{"x.0": {"min": "4", "max": 64.0}, "x.1": 2}',
        "--minShapes=x:4x2 \\\n  --optShapes='x':7x2 --maxShapes x:64x2",
    ],
)
def test_every_way_to_give_ranges(imported, tmp_path, content):
    expected = imported(PLAIN, "--dim", "x.0=4..64")
    assert expected["symbols"] == {"x_0": {"min": 4, "max": 64, "hint": 7}}
    assert expected["guards"] == ["x_0 <= 20"]
    (tmp_path / "ranges").write_text(content, "utf-16")
    for flags in ("--dims", tmp_path / "ranges"), ("--minShapes=x:4x2", "--maxShapes=x:64x2"):
        assert imported(PLAIN, *flags) | {"declared_by": None} == expected | {"declared_by": None}


def test_ranges_apply_to_contract_files_too(imported):
    contract = {
        "symbols": {"a": {"min": 1, "max": 8}, "b": {"hint": 5, "mode": "static"}},
        "inputs": {"x": ["a", "_"], "y": ["b"], "z": ["a + b"]},
        "guards": "a != 9",
    }
    dims = ["--dim=x.0=2..12", "--dim=x.1=1..4", "--dim=y.0=5..6", "--dim=z.0=8..18"]
    changed = imported("-", *dims, input=json.dumps(contract).encode())
    assert changed["inputs"]["x"] == ["a", "x_1"]
    assert changed["guards"] == ["a != 9", "a <= 8", "b == 5"]
    assert changed["assume"] == ["8 <= (a + b) <= 18"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--dim=x=4..8"], "names no dimension"),
        (["--dim=x.0"], "gives no range"),
        (["--dim=x.0=8..4"], "8"),
        (["--dim=x.0=-1..4"], "below 0"),
        (["--dim=y.0=4..8"], "the inputs are: x"),
        (["--dim=x.2=4..8"], "rank is 2"),
        (["--dim=x.0=4..8", "--dim=x.-2=4..9"], "two different ranges"),
        (["--minShapes=x:4", "--maxShapes=x:8"], "has 2 dimensions"),
        (["--minShapes=x:4x2", "--maxShapes=x:8x2", "--optShapes=x:9x2"], "outside"),
        (["--optShapes=x:4,2"], "is not like"),
    ],
)
def test_bad_ranges(refusal, flags, cause):
    assert cause in refusal(PLAIN, *flags)


def test_a_bad_line_in_a_range_file_is_named(refusal, tmp_path):
    (tmp_path / "ranges").write_text("x.0=4..8\nx.1: 2\n")
    assert "ranges: line 2: " in refusal(PLAIN, "--dims", tmp_path / "ranges")
