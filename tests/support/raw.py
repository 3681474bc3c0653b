"""A connection that sends exactly the bytes it is given, for clients that are slow, leave, or pipeline."""

import errno
import http.client
import socket
from collections.abc import Mapping

from support.client import TIMEOUT, Reply


def head(method: str, path: str, headers: Mapping[str, object] | None = None) -> bytes:
    lines = [f"{name}: {value}" for name, value in {"Host": "localhost", **(headers or {})}.items()]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode("latin-1")


def message(method: str, path: str, body: bytes, headers: Mapping[str, object] | None = None) -> bytes:
    return head(method, path, {"Content-Length": len(body), **(headers or {})}) + body


def refuses_connections(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == errno.ECONNREFUSED


class Raw(socket.socket):
    def __init__(self, port: int, data: bytes = b"") -> None:
        super().__init__()
        self.settimeout(TIMEOUT)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connect(("127.0.0.1", port))
        self.reader = self.makefile("rb")
        self.sendall(data)

    def read_head(self) -> tuple[int, http.client.HTTPMessage]:
        """The next status, interim or final, and its headers."""
        return int(self.reader.readline().split()[1]), http.client.parse_headers(self.reader)

    def reply(self) -> Reply:
        """The next final reply, which must state its length."""
        status, headers = self.read_head()
        while status < 200:
            status, headers = self.read_head()
        return Reply(status, headers, self.reader.read(int(headers["Content-Length"])))

    def is_closed(self) -> bool:
        """Waits for the next byte, or the end."""
        try:
            return self.reader.read(1) == b""
        except ConnectionResetError:
            return True

    def close(self) -> None:
        self.reader.close()
        super().close()
