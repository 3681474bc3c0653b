"""Runs the requests in the docs, as typed but for the port, and holds their links and lists against the project."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from support.daemon import ROOT, environment, wait_until
from support.docs import code_blocks

COMMENT = re.compile(r"(?:^#.*\n)+", re.MULTILINE)
END_OF_REPLY = "\n--\n"
CLIENT = ROOT / "client/python/src"
MANUAL = sorted(ROOT.glob("docs/*.md"))


def assert_shows(reply, shown):
    """The docs leave keys out and round numbers."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shows(reply[key], value)
    elif isinstance(shown, list):
        for part, value in zip(reply, shown, strict=True):
            assert_shows(part, value)
    else:
        assert reply == (pytest.approx(shown, rel=1e-6) if isinstance(shown, float) else shown)


def check_shell(script):
    """Each comment in the script shows the JSON that the command above it prints."""
    marked = COMMENT.sub(f"printf '{END_OF_REPLY}'\n", script)
    output = subprocess.run(["bash", "-euo", "pipefail", "-c", marked], stdout=subprocess.PIPE, text=True, check=True)
    *replies, unshown = output.stdout.split(END_OF_REPLY)
    assert replies
    assert not unshown
    for reply, shown in zip(replies, COMMENT.findall(script), strict=True):
        assert_shows(json.loads(reply), json.loads(shown.replace("#", "")))


@pytest.mark.parametrize("page", [f"docs/{page.name}" for page in MANUAL if "curl -X PUT" in page.read_text()])
def test_page_shows_the_real_replies(start_daemon, page):
    daemon = start_daemon()
    check_shell("".join(code_blocks(page, "sh", daemon)))
    for script in code_blocks(page, "python", daemon):
        subprocess.run([sys.executable, "-c", script], env=environment({"PYTHONPATH": CLIENT}), check=True)


def test_readme_shows_the_real_replies(start_daemon):
    blocks = code_blocks("README.md", "sh", start_daemon("--demo"))
    check_shell("".join(block for block in blocks if block.startswith("curl")))


def test_the_operators_first_commands(daemon, start_daemon, tmp_path, monkeypatch):
    """On loopback, though the page listens everywhere."""
    monkeypatch.chdir(tmp_path)
    make_key, serve = code_blocks("docs/operations.md", "sh", daemon)[0].splitlines()
    subprocess.run(["bash", "-ec", make_key], check=True)
    here = {"0.0.0.0:8470": "127.0.0.1:0", **{name: tmp_path / name for name in ("write.key", "raysphere.db")}}
    words = [here.get(word, word) for word in shlex.split(serve)]
    assert words[:4] == ["raysphere", "serve", "--listen", "127.0.0.1:0"]
    guarded = start_daemon(*words[2:])
    assert guarded.api.send("GET", "/v1/sets").status == 401
    check_shell(code_blocks("docs/operations.md", "sh", guarded)[1])


def test_the_shell_lists_the_log(start_daemon, tmp_path):
    daemon = start_daemon(db=tmp_path / "raysphere.db")
    daemon.api.refuses(404, "absent", "GET", "/v1/sets/absent/points?point=0,0,0")
    [script] = [block for block in code_blocks("docs/storage.md", "sh", daemon) if "FROM queries" in block]
    table = wait_until(lambda: subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True), "the row")
    assert re.search(r"absent\W+404", table)


def test_the_manual_has_every_metric_with_its_type(api):
    served = re.findall(r"^# TYPE raysphere_(\w+) (\w+)", api.send("GET", "/metrics").body.decode(), re.MULTILINE)
    rows = re.findall(
        r"^\| (.*) \| (counter|gauge|histogram) \|", (ROOT / "docs/operations.md").read_text(), re.MULTILINE
    )
    assert {(name, kind) for names, kind in rows for name in re.findall(r"`(\w+)", names)} == set(served)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading {anchor}"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().split("\n## Documentation\n")[1]
    assert set(re.findall(r"\(docs/(\w+\.md)", table)) == {page.name for page in MANUAL}
