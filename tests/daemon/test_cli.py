"""The command line: commands, options from flags and variables, and what happens when they are wrong."""

import re
import subprocess

import pytest

from support.daemon import BINARY, PATIENCE, ROOT, environment
from support.scenes import as_rays


@pytest.fixture
def run(tmp_path):
    def run(*arguments, **variables):
        env = environment({"RAYSPHERE_LISTEN": "127.0.0.1:0", **variables})
        command = [BINARY, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
        )

    return run


def test_version(run):
    assert re.fullmatch(r"raysphere \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_manual_has_every_option_of_the_help_with_its_default(run):
    result = run("serve", "--help")
    assert (result.returncode, result.stdout) == (0, run("--help").stdout)
    options = re.findall(r"^  (--[a-z-]+) .*?(?:\(default: (\S+)\))?$", result.stdout, re.MULTILINE)
    rows = dict(
        re.findall(r"^\| `(--[a-z-]+)[^|]*\|([^|]*)\|", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    )
    assert len(options) > 20
    assert set(rows) == {name for name, _ in options}
    for name, default in options:
        assert not default or rows[name].strip() == f"`{default}`"


@pytest.mark.parametrize("arguments", [[], ["start"], ["devices", "all"]])
def test_an_unknown_command_shows_the_usage(run, arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage" in result.stderr


def test_devices_lists_what_the_daemon_sees(run, api):
    result = run("devices")
    assert result.returncode == 0
    assert result.stdout.count("the default") == 1
    for device in api.call("GET", "/v1/devices")["devices"]:
        assert f"{device['index']}: {device['name']} ({device['type']})" in result.stdout


def test_devices_gives_advice_when_there_is_none(run, tmp_path):
    result = run("devices", OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None)
    assert (result.returncode, result.stdout) == (1, "")
    assert "OpenCL" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--max-bodies 1", "no option --max-bodies"),
        ("8470", "only options"),
        ("--db", "--db needs a value"),
        ("--api-key --demo", "--api-key needs a value"),
        ("--api-key secret --api-key=secret2", "--api-key is given twice"),
        ("--db one.db --db two.db", "--db is given twice"),
        ("--api-key=", "--api-key needs a value"),
        ("--api-key sécret", "printable ASCII"),
        ("--max-body 1.5G", "--max-body must be a whole number"),
        ("--max-body 1T", "--max-body must be a whole number"),
        ("--max-hits=-1", "--max-hits must be a whole number"),
        ("--max-queue 0", "--max-queue must be a whole number above 0"),
        ("--max-body 99999999999G", "--max-body must be at most"),
        ("--threads 1k", "--threads must be at most 256"),
        ("--query-timeout 5s", "--query-timeout must be seconds"),
        ("--idle-timeout nan", "--idle-timeout must be seconds"),
        ("--demo=maybe", "--demo must be true or false"),
        ("--listen 8470", "HOST:PORT"),
        ("--listen 127.0.0.1:65536", "HOST:PORT"),
        ("--listen http://127.0.0.1:0", "HOST:PORT"),
        ("--api-key secret --no-auth", "not both"),
        ("--api-key secret --read-key secret", "must differ"),
        ("--api-key secret --api-key-file one.key", "not both"),
        ("--api-key-file absent.key", "absent.key, which cannot be opened"),
        ("--api-key-file .", "cannot be read"),
        ("--api-key-file blank.key", "blank.key, which is empty"),
        ("--api-key-file two.key", "one key"),
        ("--api-key-file utf16.key", "ASCII or UTF-8"),
        ("--tls-cert one.key", "go together"),
        ("--tls-cert one.key --tls-key one.key", "PEM"),
        ("--cors-origin https://viewer.example/", "no slash"),
        ("--cors-origin viewer.example", "scheme and host"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_opened(run, tmp_path, arguments, message):
    keys = {"one": b"secret\n", "blank": b" \n", "two": b"secret\nsecret\n", "utf16": "secret".encode("utf-16")}
    for name, content in keys.items():
        (tmp_path / f"{name}.key").write_bytes(content)
    result = run("serve", *arguments.split())
    assert result.returncode != 0
    assert message in result.stderr
    assert "cret" not in result.stderr
    assert not (tmp_path / "raysphere.db").exists()


def test_a_wrong_variable_is_named(run):
    assert "RAYSPHERE_MAX_IN_FLIGHT must be" in run("serve", RAYSPHERE_MAX_IN_FLIGHT="lots").stderr


def test_an_address_in_use_is_reported(run, daemon):
    result = run("serve", "--listen", f"127.0.0.1:{daemon.port}")
    assert result.returncode == 1
    assert "already in use" in result.stderr


def test_an_absent_device_is_reported(run):
    result = run("serve", "--device", 63)
    assert result.returncode == 1
    assert "63" in result.stderr


def test_flags_win_over_variables_and_empty_variables_are_unset(start_daemon):
    variables = {"RAYSPHERE_MAX_BODY": "1", "RAYSPHERE_MAX_SPHERES": "2K", "RAYSPHERE_API_KEY": ""}
    api = start_daemon("--max-body=2k", env=variables).api
    api.refuses(413, "2048 bytes", "PUT", "/v1/sets/a", b" " * 2049)
    api.refuses(413, "2000", "PUT", "/v1/sets/a", {"generate": {"count": 2001, "radius": [0, 1]}})


def test_the_demo_is_made_once_and_a_ray_across_it_hits_about_ten(start_daemon, tmp_path, rng):
    first = start_daemon("--demo", db=tmp_path / "demo.db")
    origins = rng.uniform(0.1, 0.9, (200, 3)) * [0, 1, 1]
    counts = first.api.query("demo", "rays", as_rays(origins, origins * 0 + [1, 0, 0]), mode="count")
    assert 9 < sum(result["count"] for result in counts) / len(counts) < 11.5
    patched = first.api.call("PATCH", "/v1/sets/demo", {"delete": [0]})
    assert first.stop() == 0

    kept = start_daemon(db=first.db, env={"RAYSPHERE_DEMO": "1"}).api.call("GET", "/v1/sets/demo")
    assert (kept["version"], kept["count"]) == (patched["version"], 99_999)
