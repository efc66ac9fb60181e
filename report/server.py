"""The pages over HTTP, for this machine only. Each request reads the journal afresh."""

import socket
import sqlite3
from collections.abc import Callable
from pathlib import Path

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ..core.errors import InputError
from ..daemon.control import read_status
from ..journal.reader import Reader, read_journal
from .pages.gauges import prometheus_text
from .pages.live import live_page, state_of
from .pages.render import render_page
from .pages.report import report_page

LOOPBACK = "127.0.0.1"
# Another site can point its own name at loopback, but cannot make a browser send one of these.
HOSTS = [LOOPBACK, "localhost"]
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def make_app(journal: Path, home: Path) -> Starlette:
    def route(path: str, answer: Callable[[Reader], Response], fail: type[Response]) -> Route:
        def respond(request: Request) -> Response:
            try:
                with read_journal(journal) as reader:
                    response = answer(reader)
            except (InputError, sqlite3.Error) as error:
                response = _unavailable(str(error), fail)
            response.headers.update(HEADERS)
            return response

        return Route(path, respond)

    def report(reader: Reader) -> Response:
        return HTMLResponse(report_page(reader, home, served=True))

    routes = [
        route("/", lambda reader: HTMLResponse(live_page(reader, home)), HTMLResponse),
        route("/report", report, HTMLResponse),
        route("/healthz", _health, JSONResponse),
        route("/metrics", _metrics, JSONResponse),
    ]
    only_this_machine = Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS, www_redirect=False)
    return Starlette(routes=routes, middleware=[only_this_machine])


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {error.strerror}. Pass another --port."
        ) from None


def run(app: Starlette, listener: socket.socket) -> None:
    uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])


def _health(journal: Reader) -> Response:
    status = read_status(journal)
    healthy = bool(status and status.healthy)
    return JSONResponse({"healthy": healthy, "state": state_of(status)}, 200 if healthy else 503)


def _metrics(journal: Reader) -> Response:
    return Response(prometheus_text(read_status(journal)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _unavailable(cause: str, form: type[Response]) -> Response:
    if form is HTMLResponse:
        return form(render_page("unavailable.html", ["live.js"], served=True, cause=cause), 503)
    return form({"healthy": False, "state": cause}, 503)
