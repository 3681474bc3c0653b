"""The JavaScript client as a user gets it: installed outside the checkout, and with an installed daemon."""

import re
import shutil
from pathlib import Path

import pytest

from support.daemon import ROOT, Daemon
from support.docs import code_blocks
from support.node import TSC, run

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"PREFIX={prefix}", cwd=ROOT)
    return prefix / "bin/raysphere"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the project's files as they are now, with nothing built or installed."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "--message=All", cwd=folder)
    return folder


def install(package, folder):
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", package, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def project(checkout, tmp_path_factory):
    [url] = re.findall(r"^npm install (\S+)", (ROOT / "docs/javascript.md").read_text(), re.MULTILINE)
    return install(url.replace("/path/to/raysphere", str(checkout)), tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def viewer(project):
    """A folder of the project that has three.js too."""
    modules = project / "viewer/node_modules"
    modules.mkdir(parents=True)
    (modules / "three").symlink_to(ROOT / "node_modules/three")
    return modules.parent


def files_of(project):
    sources = next(project.glob("node_modules/raysphere/**/index.js")).parent
    return {path.name: path.read_text() for path in sources.iterdir()}


def test_git_and_tarballs_give_one_typed_package_without_dependencies(checkout, project, binary, tmp_path_factory):
    packed = tmp_path_factory.mktemp("packed")
    run("make", "js-package", f"BUILD={packed}", cwd=checkout)
    _, version = run(binary, "--version", cwd=project).split()
    projects = [project, install(packed / f"raysphere-{version}.tgz", packed)]
    for folder in projects:
        assert [path.name for path in folder.glob("node_modules/[!.]*")] == ["raysphere"]
        assert files_of(folder) == files_of(project)
        exported = run(
            "node", "--print", "import('raysphere').then((m) => console.log(...Object.keys(m))), ''", cwd=folder
        )
        assert exported.split() == sorted(
            re.findall(r"export (?:class|function) (\w+)", files_of(folder)["index.d.ts"])
        )
    run(*TSC, "--noEmit", *(shutil.copy(HERE / "typed_use.ts", folder) for folder in projects), cwd=project)


def test_client_against_the_daemon(viewer, binary):
    settings = {"WRITE_KEY": "key-for-writing-sets", "READ_KEY": "key-for-reading-sets", "MAX_HITS": 20_000}
    options = [
        "--api-key",
        settings["WRITE_KEY"],
        "--read-key",
        settings["READ_KEY"],
        "--max-hits",
        settings["MAX_HITS"],
    ]
    with Daemon(*options, binary=binary) as daemon:
        for tests in HERE.glob("*.test.js"):
            run("node", shutil.copy(tests, viewer), cwd=viewer, URL=daemon.url, **settings)


def check_snippets(project, language, daemon):
    source = "".join(code_blocks("docs/javascript.md", language, daemon))
    promised = " ".join(re.findall(r"// → (.*)", source))
    assert promised
    (project / "snippets.js").write_text(source)
    assert run("node", "snippets.js", cwd=project, FORCE_COLOR=0).split() == promised.split()


def test_documented_snippets_print_what_they_say_and_type_check(project, viewer, binary):
    with Daemon(binary=binary) as daemon:
        check_snippets(project, "js", daemon)
        check_snippets(viewer, "js three", daemon)
    run(*TSC, "--noEmit", "--allowJs", "--checkJs", "snippets.js", cwd=project)
