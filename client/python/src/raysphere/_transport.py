"""HTTP to one daemon: pooled connections, timeouts, retries, and refusals as exceptions."""

import json
from collections.abc import Mapping, Sequence
from http.client import HTTPException, IncompleteRead
from os import PathLike, fspath
from typing import Any, cast
from urllib.parse import urlencode

import numpy as np
import urllib3
from numpy.typing import NDArray

from raysphere._errors import ApiError, TransportError

_CONNECT_TIMEOUT = 10.0  # Seconds.
_IDLE_CONNECTIONS = 32


class Transport:
    """Any thread may call."""

    def __init__(
        self, url: str, api_key: str | None, timeout: float, retries: int, ca_file: str | PathLike[str] | None
    ) -> None:
        address = urllib3.util.parse_url(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError(f"{url!r} must start with http:// or https:// and name a host")
        tls = {"ca_certs": fspath(ca_file)} if ca_file and address.scheme == "https" else {}
        self.url = url
        self._prefix = (address.path or "").rstrip("/")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._pool = urllib3.connection_from_url(
            url,
            maxsize=_IDLE_CONNECTIONS,
            timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_TIMEOUT), read=timeout),
            # Only a reply with Retry-After is tried again. After a broken exchange, a write may have been applied.
            retries=urllib3.Retry(retries, connect=0, read=0, other=0, allowed_methods=None, raise_on_status=False),
            **tls,
        )

    def close(self) -> None:
        self._pool.close()

    def send(
        self,
        method: str,
        path: str,
        parameters: Mapping[str, object] | None = None,
        *,
        body: Sequence[bytes | memoryview] = (),
        content_type: str | None = None,
        accept: str = "application/json",
        if_match: int | None = None,
        retry: bool = True,
    ) -> NDArray[np.uint8]:
        """Sends the pieces of a body, and returns the body of a 2xx reply. Parameters that are None are left out."""
        query = urlencode({name: _spell(value) for name, value in (parameters or {}).items() if value is not None})
        headers = {**self._headers, "Accept": accept}
        if content_type:
            headers |= {"Content-Type": content_type, "Content-Length": str(sum(map(len, body)))}
        if if_match is not None:
            headers["If-Match"] = f'"{if_match}"'
        try:
            reply = self._pool.urlopen(
                method,
                self._prefix + path + (f"?{query}" if query else ""),
                body=cast(Any, body or None),
                headers=headers,
                retries=None if retry else False,
                redirect=False,
                preload_content=False,
            )
            data = _receive(cast(urllib3.HTTPResponse, reply))
        except (urllib3.exceptions.HTTPError, HTTPException, OSError) as error:
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise TransportError(f"no answer from {self.url}: {cause}") from error
        if reply.status >= 300:
            raise _refusal(reply, data.tobytes())
        return data


def _spell(value: object) -> str:
    """A parameter's text. Reals keep every bit."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ",".join(map(_spell, value))
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _receive(reply: urllib3.HTTPResponse) -> NDArray[np.uint8]:
    """Reads a body from the socket straight into NumPy's memory, whose huge pages are the quickest to fill."""
    if not reply.length_remaining:
        return np.frombuffer(bytearray(reply.read()), np.uint8)
    try:
        body = np.empty(reply.length_remaining, np.uint8)
        # urllib3's own readinto goes through a bytes object. That of the http.client reply inside it does not.
        assert reply._original_response
        if (size := reply._original_response.readinto(body.data)) < len(body):
            raise IncompleteRead(body[:size].tobytes(), len(body) - size)
    except BaseException:
        reply.close()
        raise
    finally:
        reply.release_conn()
    return body


def _refusal(reply: urllib3.BaseHTTPResponse, body: bytes) -> ApiError:
    if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = json.loads(body)
        return ApiError(reply.status, problem["code"], problem["detail"])
    return ApiError(reply.status, "http_error", reply.reason or "refused")  # From a proxy, or another kind of server.
