"""libraysphere as a C programmer gets it from `make install`, and its promises under the sanitizers."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.daemon import BUILD, ROOT, environment

# The daemon sets this for itself, and the tests share its compiled kernels.
POCL = {"POCL_WORK_GROUP_SPECIALIZATION": 0}


def run(*command, cwd=ROOT, **variables):
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=cwd, env=environment(POCL | variables), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"PREFIX={folder}")
    return folder


def test_the_manuals_commands_build_and_run_the_example(prefix, tmp_path):
    script = re.search(r"^```sh\n(.*?)^```", (ROOT / "docs/library.md").read_text(), re.MULTILINE | re.DOTALL)[1]
    install, *commands = script.splitlines()
    assert install.startswith("make install")
    (tmp_path / ".local").symlink_to(prefix)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    result = run("bash", "-ec", "\n".join(commands), cwd=tmp_path, HOME=tmp_path, RAYSPHERE_DB="ignored.db")
    stored, answer = map(json.loads, result.stdout.splitlines())
    assert stored["count"] == 2
    assert answer["results"] == [{"count": 1, "hits": [{"id": 0, "distance": 2, "exit": 4}]}]
    assert not list(tmp_path.glob("*.db*"))


def test_the_versions_agree(prefix):
    version = run("pkg-config", "--modversion", "raysphere", PKG_CONFIG_PATH=prefix / "lib/pkgconfig").stdout
    assert run(prefix / "bin/raysphere", "--version").stdout == f"raysphere {version}"


@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++11")])
def test_the_header_stands_alone(prefix, language):
    run("cc", *language, "-fsyntax-only", "-Wall", "-pedantic", "-Werror", prefix / "include/raysphere.h")


def test_it_exports_its_header_and_leaves_the_process_alone(prefix):
    def symbols(kind):
        return set(re.findall(r" [A-Za-z] (\w+)", run("nm", "--dynamic", kind, prefix / "lib/libraysphere.so").stdout))

    declared = re.findall(r"^(?!typedef)\w.*\b(raysphere_\w+)\(", (prefix / "include/raysphere.h").read_text(), re.M)
    assert symbols("--defined-only") == set(declared)
    used = symbols("--undefined-only")
    assert "clFinish" in used
    assert not used & {"stdout", "printf", "puts", "perror", "exit", "_exit", "signal"}
    # The C++ runtime that is linked in has these two, for an uncaught exception. The library's own code must not.
    own = run("nm", "--undefined-only", BUILD / "internals.a", *(BUILD / "objects/server/library").glob("*.o")).stdout
    assert set(own.split()) & {"clFinish", "stderr", "abort", "__cxa_throw"} == {"clFinish"}
    assert not used & {"setenv", "putenv", "unsetenv", "setlocale", "setrlimit", "chdir", "umask", "socket"}
    assert "microhttpd" not in run("ldd", prefix / "lib/libraysphere.so").stdout


def test_uninstall_removes_what_install_made(tmp_path):
    run("make", "install", f"DESTDIR={tmp_path}", PREFIX=None)
    assert "libdir=/usr/local/lib\n" in (tmp_path / "usr/local/lib/pkgconfig/raysphere.pc").read_text()
    run("make", "uninstall", f"DESTDIR={tmp_path}", PREFIX=None)
    assert all(path.is_dir() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(("build", "sanitizers"), [("asan", "address,undefined"), ("tsan", "thread")])
def test_promises(tmp_path, build, sanitizers):
    library, program = tmp_path / "libraysphere.so.0", tmp_path / "promises"
    library.symlink_to(BUILD / build / "libraysphere.so")
    source = Path(__file__).with_name("promises.c")
    run("cc", "-g", f"-fsanitize={sanitizers}", "-Iserver/library", source, library, "-pthread", "-o", program)
    # PoCL's compiler replaces the signal stack of the thread that loads it, which ASan would then try to free.
    result = run(program, cwd=tmp_path, LD_LIBRARY_PATH=tmp_path, ASAN_OPTIONS="use_sigaltstack=0")
    assert result.stdout + result.stderr == ""
