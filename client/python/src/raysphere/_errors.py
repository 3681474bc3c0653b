"""The errors that this package raises."""


class Error(Exception):
    """The base of them all."""


class ApiError(Error):
    """The daemon refused a request. `code` is stable, and `detail` names the cause."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class TransportError(Error, ConnectionError):
    """No whole reply came: the daemon is out of reach, broke off, or took longer than the timeout."""


class FileFormatError(Error, ValueError):
    """A file is malformed, or ambiguous without the argument that the message names."""
