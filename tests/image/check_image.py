"""Builds the Dockerfile with buildah, on a Debian base made by debootstrap, and uses the daemon in the image.

`make test-image` runs this. It takes minutes and needs root, so its name keeps it out of `make test`.
"""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from support.client import Client
from support.daemon import PATIENCE, ROOT, Daemon
from support.scenes import X_RAY, cloud, random_rays, verify

pytestmark = pytest.mark.timeout(3600)


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def debian_mirror():
    """DEBIAN_MIRROR, or else the one that apt uses. On other systems nothing, for debootstrap's default."""
    if mirror := os.environ.get("DEBIAN_MIRROR"):
        return [mirror]
    return output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]


class Container:
    def __init__(self, buildah, volumes):
        self.buildah, self.volumes = buildah, volumes
        self.name = output(*buildah, "from", "--pull-never", "raysphere")
        self.config = json.loads(output(*buildah, "inspect", self.name))["Docker"]["config"]
        # Else buildah lays anonymous volumes over the folders that `command` mounts.
        output(*buildah, "config", *(f"--volume={path}-" for path in self.config["Volumes"]), self.name)

    def command(self, **env):
        """The start of a command that runs in the container, as the image's user and on the host's network."""
        options = [f"--env={name}={value}" for name, value in env.items()]
        options += [f"--volume={self.volumes / path[1:]}:{path}" for path in self.config["Volumes"]]
        return [*self.buildah, "run", "--isolation=chroot", *options, self.name, "--"]

    @contextlib.contextmanager
    def serve(self):
        """Stops the daemon by its own process id, since buildah would pass SIGTERM on as SIGKILL."""
        assert self.config["Cmd"] == ["serve"]
        [entry_point] = self.config["Entrypoint"]
        command = self.command(RAYSPHERE_LISTEN="127.0.0.1:0", RAYSPHERE_API_KEY="key")
        with Daemon(binary=entry_point, wrapper=[*command, "sh", "-c", 'echo $$ >/data/pid; exec "$0" "$@"']) as daemon:
            yield daemon
            os.kill(int((self.volumes / "data/pid").read_text()), signal.SIGTERM)
            assert daemon.process.wait(PATIENCE) == 0

    def is_healthy(self, port):
        _, script = self.config["Healthcheck"]["Test"]
        return subprocess.run([*self.command(RAYSPHERE_LISTEN=f"127.0.0.1:{port}"), "sh", "-c", script]).returncode == 0


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    work = tmp_path_factory.mktemp("image")
    buildah = ["buildah", f"--root={work}/store", f"--runroot={work}/run", "--storage-driver=vfs"]
    try:
        output("debootstrap", "--variant=minbase", "bookworm", work / "base", *debian_mirror())
        base = output(*buildah, "from", "scratch")
        output(*buildah, "add", base, work / "base", "/")
        output(*buildah, "commit", "--rm", base, "base")
        options = ["--isolation=chroot", "--pull-never", "--format=docker", "--build-arg=BASE=base"]
        output(*buildah, "build", *options, "--tag=raysphere", ROOT)
        made = Container(buildah, work)
        # As Docker does, start each volume as a copy of the image's folder, owner and all.
        root = output(*buildah, "mount", made.name)
        output("cp", "--archive", *(root + path for path in made.config["Volumes"]), work)
        yield made
    finally:
        output("rm", "--recursive", "--force", "--one-file-system", work)


def test_user_is_not_root(container):
    assert output(*container.command(), "id", "--user") == "8470"


def test_loader_knows_of_nvidia_and_pocl(container):
    vendors = output(*container.command(), "sh", "-c", "cat /etc/OpenCL/vendors/*.icd")
    assert "libnvidia-opencl.so.1" in vendors
    assert "libpocl" in vendors


def test_daemon_answers_and_keeps_its_sets_and_kernels(container, rng):
    key = {"Authorization": "Bearer key"}
    with container.serve() as daemon:
        api = Client(daemon.url, key)
        [device] = [device for device in api.call("GET", "/v1/devices")["devices"] if device["selected"]]
        assert device["name"] in daemon.log
        assert container.is_healthy(daemon.port)
        assert daemon.api.send("GET", "/v1/sets").status == 401
        assert b"<html" in api.send("GET", "/").body
        assert any(result["hits"] for result in verify(api, cloud(rng, 5000), "rays", random_rays(rng, 50)))
        api.put("kept", [[3, 0, 0, 1]])
    assert not container.is_healthy(daemon.port)
    assert any((container.volumes / "cache/raysphere").iterdir())

    with container.serve() as daemon:
        [result] = Client(daemon.url, key).query("kept", "rays", [X_RAY])
    assert result["hits"] == [{"id": 0, "distance": 2, "exit": 4}]
