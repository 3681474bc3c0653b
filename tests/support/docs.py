"""The code in the project's pages, for tests to run."""

import re

from support.daemon import ROOT, Daemon


def code_blocks(page: str, language: str, daemon: Daemon) -> list[str]:
    """As typed, but for the daemon's address."""
    text = re.sub(r"(127\.0\.0\.1|localhost):8470", daemon.api.address, (ROOT / page).read_text())
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
