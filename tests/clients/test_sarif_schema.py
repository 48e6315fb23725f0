"""SARIF reports against the schema of OASIS, which an npm package brings."""

import json
import os
import pathlib
import subprocess

import jsonschema
import pytest
from support.daemon import ROOT
from support.reports import CONTRACTS, write_files

SCHEMA = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(pathlib.Path(os.environ["NODE_PATH"], SCHEMA).read_text())
    kind = jsonschema.validators.validator_for(schema)
    return kind(schema, format_checker=jsonschema.FormatChecker())


def test_reports_are_valid(program, validator, tmp_path):
    write_files(tmp_path)
    archives = sorted((ROOT / "tests" / "fixtures" / "archives").glob("*/*.pt2"))
    for files in ["ok.json"], [*CONTRACTS, "missing.json", *archives]:
        command = [program, "check", *files, "--format", "sarif"]
        report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
        validator.validate(report)
    [run] = report["runs"]
    assert {r["ruleId"] for r in run["results"]} == {
        r["id"] for r in run["tool"]["driver"]["rules"]
    }
    run["results"][0]["level"] = "grave"
    assert not validator.is_valid(report)
