"""The tests' side of the LD_PRELOAD libraries in this folder. Each shares a file of 64-bit integers with its test."""

import ctypes
import mmap

from support.daemon import BUILD


def _integers(names):
    return [(name, ctypes.c_int64) for name in names.split()]


class Controls(ctypes.Structure):
    @classmethod
    def create(cls, folder):
        """Zeroed controls, whose `env` loads the library into a daemon."""
        path = folder / f"{cls.library}.controls"
        path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            controls = cls.from_buffer(mmap.mmap(file.fileno(), 0))
        library = BUILD / "tests" / "faults" / f"{cls.library}.so"
        assert library.exists(), "`make test-setup` builds it"
        controls.env = {"LD_PRELOAD": library, "FAULT_CONTROLS": path, "ASAN_OPTIONS": "verify_asan_link_order=0"}
        return controls


class DiskControls(Controls):
    library = "disk"
    _fields_ = _integers("capacity surprise stalled kill_countdown bytes_written syncs guarded_copies unguarded_copies")


class DeviceControls(Controls):
    library = "opencl"
    OBJECTS = "contexts queues programs kernels buffers events"
    _fields_ = _integers(
        "allocation_countdown launch_countdown termination_countdown lost max_buffer largest_buffer command_ns "
        f"stalled waiting compilations builds_stalled builds_waiting builds_fail {OBJECTS}"
    )

    def references(self):
        return {kind: getattr(self, kind) for kind in self.OBJECTS.split()}
