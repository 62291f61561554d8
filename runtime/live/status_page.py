"""Serving the status page. Viewers ask for what they can take, so nothing queues for a slow one."""

import hmac
import json
import logging
import re
import socketserver
import threading
from collections.abc import Callable
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from .settings import Settings
from .status import Status

log = logging.getLogger(__name__)

_PAGE = Path(__file__).with_name("status_page.html")
_MAX_CONNECTIONS, _TIMEOUT_S, _RETRY_S = 32, 5.0, 2.0
_LOOPBACK_NAME = re.compile(r"(localhost|127(\.[0-9]{1,3}){3})(:[0-9]+)?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src blob: data:; connect-src 'self'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class StatusServer(socketserver.ThreadingTCPServer):
    allow_reuse_address, daemon_threads, timeout, request_queue_size = True, True, 0.05, _MAX_CONNECTIONS

    def __init__(self, settings: Settings, status: Callable[[], Status], picture_jpeg: Callable[[], bytes]) -> None:
        self.token = settings.status_token and settings.status_token.get_secret_value()
        self.contents: dict[str, tuple[str, Callable[[], bytes]]] = {
            "/": ("text/html; charset=utf-8", _PAGE.read_bytes),
            "/status.json": ("application/json", lambda: json.dumps(asdict(status())).encode()),
            "/picture.jpg": ("image/jpeg", picture_jpeg),
        }
        self._room = threading.BoundedSemaphore(_MAX_CONNECTIONS)
        super().__init__((settings.status_address, settings.status_port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A viewer's request failed.", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: StatusServer
    timeout = _TIMEOUT_S

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not self._is_allowed(parse_qs(query).get("token", [""])[0]):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", b"Open this page as /?token= and then its status_token.")
        elif path in self.server.contents:
            kind, content = self.server.contents[path]
            self._send(HTTPStatus.OK, kind, content())
        else:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There is no such page.")

    def _is_allowed(self, token: str) -> bool:
        if self.server.token:
            return hmac.compare_digest(token.encode(), self.server.token.encode())
        # A web site can point a name of its own at loopback, and read the page through its visitor.
        return bool(_LOOPBACK_NAME.fullmatch(self.headers.get("Host", "")))

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A request's line holds the token."""


def serve(
    settings: Settings, status: Callable[[], Status], picture_jpeg: Callable[[], bytes], stop: threading.Event
) -> None:
    """Until `stop`. An address that is taken, or whose network is not up yet, does not stop the survey."""
    warned = False
    while not stop.is_set():
        try:
            server = StatusServer(settings, status, picture_jpeg)
        except OSError as error:
            if not warned:
                address = f"{settings.status_address}:{settings.status_port}"
                log.warning("The status page cannot use %s (%s), and will keep trying.", address, error.strerror)
            warned = True
            stop.wait(_RETRY_S)
            continue
        with server:
            ending = "?token=YOUR_TOKEN" if server.token else ""
            log.info("The status page is at http://%s:%d/%s", settings.status_address, server.server_address[1], ending)
            while not stop.is_set():
                server.handle_request()
