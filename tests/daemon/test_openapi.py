"""schema/openapi.json and docs/api.md say what the daemon does, no more and no less."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
import schemathesis

from support.daemon import BINARY, ROOT, Daemon, environment

SPEC = json.loads((ROOT / "schema/openapi.json").read_text())
MANUAL = (ROOT / "docs/api.md").read_text()
SCHEMAS = SPEC["components"]["schemas"]
OPERATIONS = {
    (method.upper(), path): {**operation, "parameters": item.get("parameters", []) + operation.get("parameters", [])}
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
LINE = {"origin": [3, 0, 0], "steps": [[0, 1, 0], [0, 0, 1]], "shape": [2, 1]}
BOX = {**LINE, "steps": [[1, 0, 0], *LINE["steps"]], "shape": [1, *LINE["shape"]]}
GRIDS = {"rays": {**LINE, "direction": [1, 0, 0]}, "points": BOX}
NEEDED = {"transfer": {"absorption": ["mass"], "emission": ["mass", "weight"], "tau": 1}}
NEEDED["spectrum"] = {"bins": 2, "span": [-1, 1], "velocity": ["mass"], "width": 1, "hubble": 0.1, "wrap": True}
FREE_OBJECTS = ("channels", "options", "request")  # Their keys are the caller's.
SMALL_LIMITS = ("--max-spheres", 1000, "--max-hits", 10_000, "--max-wraps", 10, "--max-probes", 100_000)


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*SMALL_LIMITS) as own:
        yield own


@pytest.fixture(autouse=True)
def target(api):
    api.put("target", [[3, 0, 0, 1], [4, 0, 0, 1]], channels={"mass": [1, 2]})


@pytest.fixture
def run_schemathesis(daemon, tmp_path, request):
    """Fails the test if any check fails."""
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", ROOT / "tests/web/schemathesis.toml"]
    command += ["run", f"{daemon.url}/openapi.json", "--seed", str(request.config.getoption("seed"))]
    hooks = environment({"SCHEMATHESIS_HOOKS": ROOT / "tests/web/schemathesis_hooks.py"})
    return lambda *options: subprocess.run([*command, *options], cwd=tmp_path, env=hooks, check=True)


def resolve(node):
    """Follows $ref, and merges what stands beside it."""
    if "$ref" not in node:
        return node
    section, name = node["$ref"].split("/")[-2:]
    base = resolve(SPEC["components"][section][name])
    properties = {**base.get("properties", {}), **node.get("properties", {})}
    return {**base, **{key: value for key, value in node.items() if key != "$ref"}, "properties": properties}


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*(keys_in(inner) for key, inner in value.items() if key not in FREE_OBJECTS))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def keys_of(schema):
    """The keys that a schema names, at any depth."""
    schema = resolve(schema)
    properties = schema.get("properties", {})
    children = [
        *properties.values(),
        *schema.get("anyOf", []),
        *schema.get("allOf", []),
        *filter(None, [schema.get("items")]),
    ]
    return set(properties).union(*map(keys_of, children))


def check_reply(api, method, path, body=None, headers=None):
    """The reply fits its schema, and has no key that the schema lacks."""
    reply = api.send(method, path.replace("{name}", "target"), body, headers)
    response = resolve(OPERATIONS[method, path]["responses"][str(reply.status)])
    schema = response["content"][reply.headers.get_content_type()]["schema"]
    jsonschema.validate(reply.decode(), {**schema, "components": SPEC["components"]})
    assert keys_in(reply.decode()) <= keys_of(schema)
    return reply.status


def names_taken(api, method, path, body):
    """The names that the daemon offers when it refuses an unknown one."""
    detail = api.refuses(400, "takes", method, path.format(name="target", id=1), body)["detail"]
    return set(re.findall(r"\w+", detail.rpartition("takes")[2])) - {"or", "none"}


def mode_for(choice):
    if choice.keys() & {"profile", "sampling"}:
        return "sum"
    if "per" in choice or choice.get("fields") in (["fate"], ["bounces"], ["direction"]):
        return "paths"
    return "nearest" if choice.get("fields") == ["gap"] else "hits"


def test_the_daemon_serves_a_valid_document_of_its_own_version(api):
    _, version = subprocess.check_output([BINARY, "--version"], text=True).split()
    assert api.call("GET", "/openapi.json") == SPEC | {"info": SPEC["info"] | {"version": version}}
    schemathesis.openapi.from_dict(SPEC).validate()


def test_every_route_is_described():
    routes = set(re.findall(r'\{"([A-Z]+)", "(/.*?)"', (ROOT / "server/api/routes.c").read_text()))
    assert routes == set(OPERATIONS)
    assert routes == set(re.findall(r"^\| `([A-Z]+) (/.*?)`", MANUAL, re.MULTILINE))


def test_every_error_code_is_described():
    table = re.findall(r'\{"(\w+)", ([45]\d\d)\}', (ROOT / "server/base/error.c").read_text())
    codes = {(int(status), code) for code, status in table}
    assert codes == {(int(status), code) for status, code in re.findall(r"^\| (\d+) \| `(\w+)`", MANUAL, re.MULTILINE)}

    problems = [
        response["content"].get("application/problem+json") for response in SPEC["components"]["responses"].values()
    ]
    facts = [problem["schema"]["properties"] for problem in problems if problem]
    described = {(fact["status"]["const"], code) for fact in facts for code in fact["code"]["enum"]}
    assert codes == described | {(499, "abandoned")}  # Nobody is left to receive that one.


@pytest.mark.parametrize(("method", "path"), [route for route in OPERATIONS if route[1].startswith("/v1/")])
def test_every_url_parameter_is_described(api, method, path):
    parameters = map(resolve, OPERATIONS[method, path]["parameters"])
    described = {parameter["name"] for parameter in parameters if parameter["in"] == "query"}
    assert names_taken(api, method, f"{path}?unknown=1", None if method in ("GET", "DELETE") else {}) == described


@pytest.mark.parametrize(
    ("method", "path", "body", "schemas"),
    [
        ("PUT", "", {"unknown": 1}, [SCHEMAS["Spheres"], SCHEMAS["Generated"]]),
        ("PUT", "", {"generate": {"unknown": 1}}, [SCHEMAS["Recipe"]]),
        ("PATCH", "", {"unknown": 1}, [SCHEMAS["Changes"]]),
        ("POST", "/rays", {"unknown": 1}, [SCHEMAS["RayQuery"]]),
        ("POST", "/rays", {"rays": [{"unknown": 1}]}, [SCHEMAS["Ray"]]),
        ("POST", "/points", {"unknown": 1}, [SCHEMAS["PointQuery"]]),
        ("POST", "/rays", {"grid": {"unknown": 1}}, [SCHEMAS["RayGrid"]]),
        ("POST", "/points", {"grid": {"unknown": 1}}, [SCHEMAS["PointGrid"]]),
        ("POST", "/rays", {"surfaces": {"unknown": 1}}, [SCHEMAS["Surfaces"]]),
    ],
)
def test_every_key_of_a_body_is_described(api, method, path, body, schemas):
    described = {key for schema in schemas for key in schema["properties"]}
    assert names_taken(api, method, f"/v1/sets/target{path}", body) == described


@pytest.mark.parametrize(("kind", "schema"), [("rays", "RayQuery"), ("points", "PointQuery")])
def test_every_choice_of_an_option_is_answered_as_described(api, kind, schema):
    options = {name: resolve(option) for name, option in SCHEMAS[schema]["properties"].items()}
    choices = [{name: choice} for name, option in options.items() for choice in option.get("enum", [])]
    choices += [{"fields": [field]} for field in options["fields"]["items"]["enum"]]
    grid, surfaces = {"grid": GRIDS[kind]}, {"surfaces": {"samples": 20}}
    bodies = [(surfaces if "per" in choice else grid) | {"mode": mode_for(choice), **choice} for choice in choices]
    bodies = [body | NEEDED.get(body["mode"], {}) for body in bodies]
    bodies += [{"surfaces": {"samples": 2}, **more} for more in ({"mode": "probes"}, {"mode": "any", "group": 2})]
    bodies += [{"grid": GRIDS[kind], "mode": "sum", "channels": ["mass", "weight"]}]
    if kind == "rays":
        bodies += [{**bodies[-1], "edges": [0, 1, 2]}]
    for body in bodies:
        assert check_reply(api, "POST", f"/v1/sets/{{name}}/{kind}", body) == 200, body


def test_every_key_of_other_replies_is_described(api):
    assert check_reply(api, "PUT", "/v1/sets/{name}", b"x,y,z,r\n3,0,0,1\n", {"Content-Type": "text/csv"}) == 200
    assert (
        check_reply(
            api, "PUT", "/v1/sets/{name}", b"1 0 0 9\n2 0 0 9\n3 0 0 9\n4 0 0 9", {"Content-Type": "text/plain"}
        )
        == 200
    )
    assert check_reply(api, "PUT", "/v1/sets/{name}", {"generate": {"count": 1001, "radius": [0, 1]}}) == 413
    assert check_reply(api, "POST", "/v1/sets/{name}/points", {"points": [[0, 0]]}) == 400
    assert check_reply(api, "PATCH", "/v1/sets/{name}", {"delete": [1]}) == 200
    assert check_reply(api, "POST", "/v1/sets/{name}/rays", b"not JSON") == 400
    for path in (
        "/v1/sets",
        "/v1/sets/{name}",
        "/v1/sets/{name}/spheres",
        "/v1/queries",
        "/v1/devices",
        "/healthz",
        "/readyz",
    ):
        assert check_reply(api, "GET", path) == 200
    [row] = api.call("GET", "/v1/queries?limit=1")["queries"]
    assert keys_in(row) == keys_of(SCHEMAS["LoggedQuery"])


def test_generated_queries_find_no_fault(api, run_schemathesis):
    first_id = api.call("GET", "/v1/sets/target/points?point=0,0,0")["query_id"]
    run_schemathesis("--include-tag", "queries")
    log = api.call("GET", "/v1/queries?limit=10000")["queries"]
    answered = [row for row in log if row["status"] == 200 and row["id"] > first_id]
    assert len(answered) > 100, "too few generated queries reached the device"


def test_other_generated_requests_find_no_fault(run_schemathesis):
    """Apart from the queries, whose set these would delete."""
    run_schemathesis("--exclude-tag", "queries")
