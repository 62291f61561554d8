"""The review's page, served on loopback.

Any site that the reviewer has open can send requests here. So every address holds a secret, and a request that names
another host or comes from another origin is refused.
"""

import json
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from ..runtime.errors import InputError
from .findings import open_findings
from .page import assets, filled
from .request import Request
from .review import Review

_LOOPBACK = "127.0.0.1"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)
_Reply = tuple[HTTPStatus, str, bytes]


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, port: int, review: Review, worker: ThreadPoolExecutor) -> None:
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Leave --port out to get a free one."
            ) from error
        self.review, self.worker = review, worker
        self.host, self.secret = f"{_LOOPBACK}:{self.server_port}", secrets.token_urlsafe(16)
        self.url = f"http://{self.host}/{self.secret}/"
        self.finished = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)
        if self.path == f"/{self.server.secret}/finish" and self._is_ours():
            self.server.finished.set()

    def _get(self, route: list[str]) -> _Reply:
        match route:
            case [""]:
                page = filled(
                    "review.html", style=assets("base.css", "review.css"), script=assets("dom.js", "review.js")
                )
                return HTTPStatus.OK, "text/html; charset=utf-8", page.encode()
            case ["defects"]:
                return _json(self.server.review.listing())
            case ["defects", number]:
                return _json(self.server.review.details(int(number)))
            case ["photos", number]:
                return HTTPStatus.OK, "image/jpeg", self.server.review.photo_jpeg(int(number))
        raise LookupError(route)

    def _post(self, route: list[str]) -> _Reply:
        match route:
            case ["defects", number, verdict]:
                self.server.review.decide(int(number), int(verdict))
            case _ if route != ["finish"]:
                raise LookupError(route)
        return _json({})

    def _is_ours(self) -> bool:
        host, prefix = self.server.host, f"/{self.server.secret}/"
        return (
            secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
            and self.headers["Host"] == host
            and self.headers["Origin"] in (None, f"http://{host}")
        )

    def _answer(self, respond: Callable[[list[str]], _Reply]) -> None:
        reply = _json("Open the address that pavecam review printed.", HTTPStatus.FORBIDDEN)
        try:
            if self._is_ours():
                reply = self.server.worker.submit(respond, self.path.split("/")[2:]).result()
        except (LookupError, ValueError, OverflowError):
            reply = _json("There is no such defect, photo or class.", HTTPStatus.NOT_FOUND)
        except InputError as error:
            reply = _json(str(error), HTTPStatus.INTERNAL_SERVER_ERROR)
        status, kind, body = reply
        self.send_response(status)
        for header in {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Content-Security-Policy": _POLICY,
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }.items():
            self.send_header(*header)
        with suppress(ConnectionError):  # the reviewer has moved on
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the secret, so none is printed."""


def _json(value: object, status: HTTPStatus = HTTPStatus.OK) -> _Reply:
    return status, "application/json", json.dumps(value).encode()


@contextmanager
def serve_review(report: Path, port: int = 0) -> Iterator[ReviewServer]:
    """Serve until the block ends. One thread does all the reading and storing, so decisions keep their order."""
    request = Request.read(report)
    with ThreadPoolExecutor(1, "review") as worker, ExitStack() as cleanup:
        drives = ExitStack()
        cleanup.callback(lambda: worker.submit(drives.close).result())
        findings = worker.submit(drives.enter_context, open_findings(request.drives, request.camera)).result()
        if not len(findings.defects):
            raise InputError(f"{report} has no defects to review. A drive needs a GPS log to have any.")
        server = cleanup.enter_context(ReviewServer(port, Review(findings), worker))
        threading.Thread(target=server.serve_forever, args=[0.05], name="review server", daemon=True).start()
        cleanup.callback(server.shutdown)
        yield server
