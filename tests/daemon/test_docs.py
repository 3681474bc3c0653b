"""Runs the requests in the docs, as typed but for the port."""

import json
import re
import subprocess
import sys

import pytest

from support.docs import code_blocks

COMMENT = re.compile(r"(?:^#.*\n)+", re.MULTILINE)
END_OF_REPLY = "\n--\n"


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


@pytest.mark.parametrize("page", ["docs/queries.md", "docs/formats.md"])
def test_page_shows_the_real_replies(start_daemon, page):
    daemon = start_daemon()
    check_shell("".join(code_blocks(page, "sh", daemon)))
    for script in code_blocks(page, "python", daemon):
        subprocess.run([sys.executable, "-c", script], check=True)


def test_readme_shows_the_real_replies(start_daemon):
    blocks = code_blocks("README.md", "sh", start_daemon("--demo"))
    check_shell("".join(block for block in blocks if block.startswith("curl")))
