"""The OpenRPC description, the docs and the daemon agree."""

import json
import re
import subprocess

import jsonschema
import pytest
from support.daemon import ROOT, request

PAGES = {page.name: page.read_text() for page in sorted((ROOT / "docs").glob("*.md"))}
EXAMPLE = re.compile(r"^--> (\S+) (\{.*\})\n<-- (\{.*\})$", re.MULTILINE)


@pytest.fixture(scope="module")
def description(daemon):
    return daemon.connect().call("rpc.discover")


def closed(schema):
    """The schema, refusing members that it does not describe."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {**strict, **{key: closed(value) for key, value in schema.items()}}


def check_call(description, name, params, result):
    [method] = [method for method in description["methods"] if method["name"] == name]
    wanted = {
        "properties": {param["name"]: param["schema"] for param in method["params"]},
        "required": [param["name"] for param in method["params"] if param["required"]],
    }
    for value, schema in (params, wanted), (result, method["result"]["schema"]):
        jsonschema.validate(value, {**closed(schema), "components": description["components"]})


def shows(example, actual):
    """Examples may leave members out."""
    if isinstance(example, dict) and isinstance(actual, dict):
        return all(key in actual and shows(value, actual[key]) for key, value in example.items())
    if isinstance(example, list) and isinstance(actual, list):
        return len(example) == len(actual) and all(map(shows, example, actual))
    return (example, type(example)) == (actual, type(actual))


def test_the_schemas_are_sound(description):
    schemas = description["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(description))) <= set(schemas)
    for method in description["methods"]:
        names = [param["name"] for param in method["params"]]
        assert len(set(names)) == len(names) < 24
        for part in *method["params"], method["result"]:
            jsonschema.Draft7Validator.check_schema(part["schema"])


def test_each_method_takes_just_the_params_described(client, description):
    for method in description["methods"]:
        name, names = method["name"], {param["name"] for param in method["params"]}
        listed = client.error(name, zzzzzzzzzzzz=1).message.partition("expected")[2]
        assert set(re.findall(r"`(\w+)`", listed)) == names
        if required := [param["name"] for param in method["params"] if param["required"]]:
            assert f"`{required[0]}`" in client.error(name, **dict.fromkeys(names)).message


def test_every_method_and_error_is_documented(description):
    for method in description["methods"]:
        assert any(f"`{method['name']}`" in text for text in PAGES.values()), method["name"]
    for kind, error in description["components"]["errors"].items():
        assert f"| {error['code']} | `{kind}` |" in PAGES["protocol.md"]


def test_status_is_as_described_and_documented(client, description):
    status = client.call("status")
    check_call(description, "status", {}, status)
    for name, value in status.items():
        for each in name, *(value if isinstance(value, dict) and name != "stages" else ()):
            assert f"`{each}`" in PAGES["operation.md"]


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "\n--> " in text])
def test_the_examples(client, description, page):
    examples = EXAMPLE.findall(PAGES[page])
    assert len(examples) == PAGES[page].count("\n--> ")
    env = "ID"
    for method, asked, answered in examples:
        params = json.loads(asked.replace('"ID"', json.dumps(env)))
        reply = client.exchange(request(method, params))
        if "result" in reply:
            check_call(description, method, params, reply["result"])
            env = reply["result"].get("env", env)
        example = json.loads(answered.replace('"ID"', json.dumps(env)))
        assert shows(example, reply.get("result", reply.get("error"))), reply


def test_every_option_of_serve_is_documented(program):
    text = subprocess.run([program, "serve", "--help"], capture_output=True, check=True).stdout
    options = re.findall(r"^  (--[\w-]+)", text.decode(), re.MULTILINE)
    assert options == re.findall(r"^\| `(--[\w-]+)", PAGES["operation.md"], re.MULTILINE)
