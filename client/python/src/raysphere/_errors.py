"""The errors that this package raises."""


class Error(Exception):
    """The base of them all."""


class ApiError(Error):
    """The engine refused a request. `code` is stable, and `detail` names the cause.

    Where they apply, `limit` is the option that was exceeded, such as "--max-hits", and `index` the query or row at
    fault, counted from 0.
    """

    def __init__(self, status: int, code: str, detail: str, limit: str | None = None, index: int | None = None) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.limit = limit
        self.index = index

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class TransportError(Error, ConnectionError):
    """No whole reply came: the daemon is out of reach, broke off, or took longer than the timeout."""


class FileFormatError(Error, ValueError):
    """A file is malformed, or ambiguous without the argument that the message names."""
