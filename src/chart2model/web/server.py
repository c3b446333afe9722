"""The review app, and the server that runs it."""

import ipaddress
import socket
import ssl
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from chart2model.errors import UserError
from chart2model.review import accounts
from chart2model.review.store import COMMAND_LINE, Store
from chart2model.study.records_file import StudySource
from chart2model.study.review import current_store
from chart2model.web import pages
from chart2model.web.guard import Guard, endpoint
from chart2model.web.rendering import STATIC, STATIC_FOLDER

ANYONE, SIGNED_IN, LEAD = None, get_args(accounts.Role), ("lead",)
ROUTES = (
    ("/sign-in", "GET POST", pages.sign_in, ANYONE),
    ("/join/{token}", "GET POST", pages.join, ANYONE),
    ("/sign-out", "POST", pages.sign_out, SIGNED_IN),
    ("/", "GET", pages.home, SIGNED_IN),
    ("/next", "POST", pages.take_next, SIGNED_IN),
    ("/task/{task:int}", "GET", pages.chart, SIGNED_IN),
    ("/api/task/{task:int}", "GET", pages.read_task, SIGNED_IN),
    ("/api/task/{task:int}", "POST", pages.save_task, SIGNED_IN),
    ("/api/task/{task:int}/time", "POST", pages.add_time, SIGNED_IN),
    ("/progress", "GET", pages.progress, LEAD),
    ("/changes", "POST", pages.decide, LEAD),
    ("/people", "GET POST", pages.people, LEAD),
)


def application(store: Store, hosts: Sequence[str], scheme: str) -> Guard:
    routes = [
        Route(path, endpoint(store, page, roles), methods=methods.split()) for path, methods, page, roles in ROUTES
    ]
    static = Mount(STATIC, StaticFiles(directory=STATIC_FOLDER))
    return Guard(Starlette(routes=[*routes, static]), hosts, scheme)


def serve_review(
    study: StudySource,
    host: str = "127.0.0.1",
    port: int = 8650,
    *,
    certificate: str | Path | None = None,
    key: str | Path | None = None,
    names: Sequence[str] = (),
    announce: Callable[[str], object] = print,
) -> None:
    """Runs until it is stopped. `names` are those by which browsers reach it, if they differ from `host`."""
    host, scheme = "127.0.0.1" if host == "localhost" else host, "https" if certificate else "http"
    names = _names(host, names, bool(certificate))
    if certificate or key:
        _check_certificate(certificate, key)
    with current_store(study) as store, _listening(host, port) as listener:
        port = listener.getsockname()[1]
        hosts = [name if port == {"http": 80, "https": 443}[scheme] else f"{name}:{port}" for name in names]
        announce(f"Chart review is at {scheme}://{hosts[0]}/ until you press Ctrl-C.")
        if not any(each["role"] == "lead" and each["joined"] for each in accounts.everyone(store)):
            token = accounts.invite(store, None, "lead", COMMAND_LINE)
            announce(f"The study’s lead makes their account at {scheme}://{hosts[0]}/join/{token}")
        config = uvicorn.Config(
            application(store, hosts, scheme),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            log_level="warning",
            access_log=False,  # addresses hold invitations
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _names(host: str, given: Sequence[str], has_tls: bool) -> list[str]:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        address = None
    is_local = bool(address and address.is_loopback)
    if not has_tls and (given or not is_local):
        raise UserError("Beyond this computer, charts travel only over TLS. Give --certificate and --key.")
    names = [name.lower() for name in given]
    if not (address and address.is_unspecified):
        names += [f"[{host}]" if ":" in host else host.lower(), *(["localhost"] if is_local else [])]
    if not names:
        raise UserError("Say by which name browsers reach this server, with --name.")
    return names


def _check_certificate(certificate: str | Path | None, key: str | Path | None) -> None:
    try:
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(certificate or "", key, password="")
    except OSError:
        raise UserError(
            "Cannot use that certificate and key. Give a matching pair of PEM files, with no passphrase."
        ) from None


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms
    return listener
