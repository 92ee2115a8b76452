"""Listen on a socket, and run the app until interrupted."""

import asyncio
import gc
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ngramdb.errors import NgramdbError, UsageError
from ngramdb.settings import log
from ngramdb.web.app import create_app
from ngramdb.web.guard import MAX_REQUEST_BYTES, Hosts

if TYPE_CHECKING:
    from ngramdb.database import Database

_MOST_CONNECTIONS = 256


def serve(database: "Database", host: str, port: int, allow_hosts: Sequence[str], time_limit: float) -> None:
    if not time_limit > 0:
        raise UsageError(f"the time limit must be more than 0 seconds, not {time_limit}")
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        local = ip_address(address).is_loopback
        config = uvicorn.Config(
            create_app(database, Hosts([host, *allow_hosts], any_address=not local)),
            log_level="warning",
            access_log=False,  # it would hold all that was typed
            http=_impatient_protocol(max(time_limit, 1)),
            ws="none",
            proxy_headers=False,
            limit_concurrency=_MOST_CONNECTIONS,
            h11_max_incomplete_event_size=2 * MAX_REQUEST_BYTES,
            timeout_graceful_shutdown=2,
        )
        if not local:
            log.warning("There is no password: whoever can reach this port can read the store")
        # A warning, so that callers who have set up no logging see the address too.
        shown_host = f"[{host}]" if ":" in host else host
        log.warning("Serving %s at http://%s:%d/ (Ctrl-C stops it)", database.path, shown_host, port)
        gc.freeze()  # a full collection of all that is imported would hold up suggestions
        try:
            uvicorn.Server(config).run([listener])
        finally:
            gc.unfreeze()


def _impatient_protocol(seconds: float) -> type[H11Protocol]:
    class Impatient(H11Protocol):
        """Hangs up if the next request has not arrived whole in time. Uvicorn would wait for ever for the rest."""

        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._await_request()

        def on_response_complete(self) -> None:
            self._await_request()
            super().on_response_complete()

        def _await_request(self) -> None:
            if self._timer:
                self._timer.cancel()
            last = self.cycle
            self._timer = self.loop.call_later(seconds, lambda: self.transport.close() if self.cycle is last else None)

    return Impatient


def _listen(host: str, port: int) -> socket.socket:
    if not host or not 0 <= port < 2**16:
        raise UsageError(f"cannot listen on {host!r}, port {port}. Give an address, and a port from 0 to 65535")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise NgramdbError(f"cannot listen on {host}, port {port} ({error}). Give another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each body waits 40 ms behind its headers
    return listener
