"""Runs the requests in the docs, as typed but for the port."""

import json
import re
import subprocess

import pytest

from support.daemon import ROOT

END_OF_REPLY = "\n--\n"


def code_blocks(page, language, daemon):
    text = re.sub(r"(127\.0\.0\.1|localhost):8470", daemon.api.address, (ROOT / page).read_text())
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_shell(script):
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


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


def test_queries_page_shows_the_real_replies(start_daemon):
    script = "".join(code_blocks("docs/queries.md", "sh", start_daemon()))
    comment = re.compile(r"(?:^#.*\n)+", re.MULTILINE)
    *replies, rest = run_shell(comment.sub(f"printf '{END_OF_REPLY}'\n", script)).split(END_OF_REPLY)
    assert replies
    assert not rest
    for reply, shown in zip(replies, comment.findall(script), strict=True):
        assert_shows(json.loads(reply), json.loads(shown.replace("#", "")))
