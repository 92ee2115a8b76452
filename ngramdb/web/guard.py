"""Protect the local server from other web sites that are open in the user's browser.

A request must name this server as its host, only read, and be small. Any other is refused before the app sees it.
"""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 2**15  # of the address and the headers

# These tell a browser to load nothing from elsewhere, to let no site frame the page, and to keep no copy of an answer.
_RESPONSE_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Hosts:
    """The names in a Host header that mean this server.

    A hostile site can point its own name at this machine (DNS rebinding), and a browser would then let it read our
    answers. Its requests still carry that name, so unknown names are refused. `any_address` allows every IP address.
    """

    def __init__(self, names: Iterable[str] = (), any_address: bool = False) -> None:
        self._names, self._any_address = {"localhost", *map(_without_port, names)}, any_address

    def __contains__(self, header: str) -> bool:
        name = _without_port(header)
        try:
            return name in self._names or ip_address(name).is_loopback or self._any_address
        except ValueError:  # it is an unknown name, not an address
            return False


def _without_port(host: str) -> str:
    """`Example.org:80` becomes `example.org`, and `[::1]:80` becomes `::1`."""
    match = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::\d+)?", host)
    return (match[1] or match[2] or "" if match else host).lower()


def failure(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


class Guard:
    """ASGI middleware that checks each request, and adds the headers above to each response."""

    def __init__(self, app: ASGIApp, hosts: Hosts) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if headers.get("host", "") not in self._hosts:
            return failure(400, "this server does not go by that name. Use localhost, or serve with --allow-host")
        if scope["path"].startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return failure(403, "other sites may not use this API. Open the page itself")
        if scope["method"] not in ("GET", "HEAD"):
            return failure(405, "this server only reads. Use GET")
        if headers.get("content-length", "0") != "0" or "transfer-encoding" in headers:
            return failure(413, "a request may have no body. Put the parameters in the address")
        size = len(scope["path"]) + len(scope["query_string"]) + sum(len(name + value) for name, value in headers.raw)
        if size > MAX_REQUEST_BYTES:
            return failure(414, f"a request may have {MAX_REQUEST_BYTES:,} bytes. Send less text")
        return None
