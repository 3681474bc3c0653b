"""The JavaScript client as a user gets it: a tarball installed outside the checkout, and an installed daemon."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.daemon import ROOT, Daemon, environment
from support.docs import code_blocks

HERE = Path(__file__).parent
TSC = [ROOT / "node_modules/.bin/tsc", "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"]


def run(*command, cwd, **settings):
    done = subprocess.run(command, cwd=cwd, env=environment(settings), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"PREFIX={prefix}", cwd=ROOT)
    return prefix / "bin/raysphere"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    run("make", "js-package", f"BUILD={folder}", cwd=ROOT)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", *folder.glob("raysphere-*.tgz"), cwd=folder)
    return folder


def test_package_has_the_daemons_version_and_no_dependencies(project, binary):
    assert [path.name for path in project.glob("node_modules/[!.]*")] == ["raysphere"]
    package = json.loads((project / "node_modules/raysphere/package.json").read_text())
    assert package["version"] in run(binary, "--version", cwd=project).split()


def test_client_against_the_daemon(project, binary):
    keys = {"WRITE_KEY": "key-for-writing-sets", "READ_KEY": "key-for-reading-sets"}
    shutil.copy(HERE / "client.test.js", project)
    with Daemon("--api-key", keys["WRITE_KEY"], "--read-key", keys["READ_KEY"], binary=binary) as daemon:
        run("node", "--test", "client.test.js", cwd=project, URL=daemon.url, **keys)


def test_documented_snippets_print_what_they_say_and_type_check(project, binary):
    with Daemon(binary=binary) as daemon:
        source = "".join(code_blocks("docs/javascript.md", "js", daemon))
        promised = " ".join(re.findall(r"// → (.*)", source))
        assert promised
        (project / "snippets.js").write_text(source)
        assert run("node", "snippets.js", cwd=project, FORCE_COLOR=0).split() == promised.split()

    shutil.copy(HERE / "typed_use.ts", project)
    run(*TSC, "--allowJs", "--checkJs", "--skipDefaultLibCheck", "snippets.js", "typed_use.ts", cwd=project)
