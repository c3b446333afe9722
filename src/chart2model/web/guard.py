"""What every request must pass, and what every response carries."""

import hmac
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chart2model.errors import UserError
from chart2model.review import accounts
from chart2model.review.accounts import Account
from chart2model.review.store import Store, StoreError
from chart2model.review.tasks import Conflict, NotAssigned
from chart2model.web.rendering import STATIC, render

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
CACHED = {"Cache-Control": "max-age=31536000, immutable"}
LARGEST_BODY, MOST_FIELDS, LONGEST_PATH = 4_000_000, 100, 1000
STATUS: dict[type, int] = {NotAssigned: 403, Conflict: 409, accounts.Locked: 429, StoreError: 503}


@dataclass(frozen=True)
class Guard:
    """Refuses another Host, which is how a rebound DNS name would reach us, writes from another site, and excess."""

    app: ASGIApp
    hosts: Collection[str]
    scheme: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                lasting = message["status"] == 200 and scope["path"].startswith(f"{STATIC}/")
                MutableHeaders(scope=message).update(HEADERS | (CACHED if lasting else {}))
            await send(message)

        request, app = Request(scope), self.app
        host, length = request.headers.get("host", "").lower(), request.headers.get("content-length", "0")
        own = f"{self.scheme}://{host}"
        if host not in self.hosts:
            app = PlainTextResponse("This server does not answer to that name. Use the address that it printed.", 421)
        elif request.method not in ("GET", "HEAD") and request.headers.get("origin", own) != own:
            app = PlainTextResponse("Requests from other sites are refused.", 403)
        elif len(scope["path"]) > LONGEST_PATH:
            app = PlainTextResponse("That address is too long.", 414)
        elif not length.isdecimal() or int(length) > LARGEST_BODY or "transfer-encoding" in request.headers:
            app = JSONResponse({"error": f"A request must state its length, of {LARGEST_BODY:,} bytes at most."}, 413)
        await app(scope, receive, with_headers)


@dataclass
class Visit:
    """One request. Before sign-in, its cookie holds a random token that only backs the check against forgery."""

    request: Request
    store: Store
    body: bytes
    token: str
    signed_in: Account | None = None

    @property
    def account(self) -> Account:
        assert self.signed_in
        return self.signed_in

    @property
    def csrf(self) -> str:
        return accounts.hashed(f"csrf {self.token}")

    @property
    def is_api(self) -> bool:
        return self.request.url.path.startswith("/api/")

    @cached_property
    def fields(self) -> dict[str, str]:
        try:
            return dict(parse_qsl(self.body.decode(errors="replace"), max_num_fields=MOST_FIELDS))
        except ValueError:
            raise UserError(f"A form has {MOST_FIELDS} fields at most.") from None

    def field(self, name: str) -> str:
        return self.fields.get(name, "")

    def page(self, template: str, status: int = 200, **context: Any) -> Response:
        title = self.store.setting("title") if self.signed_in else "Chart review"
        return render(template, status, account=self.signed_in, csrf=self.csrf, title=title, **context)

    def refusal(self, message: str, status: int) -> Response:
        if self.is_api:
            return JSONResponse({"error": message}, status)
        return render(
            "message.html", status, account=self.signed_in, csrf=self.csrf, title="Chart review", message=message
        )


def go(path: str) -> Response:
    return RedirectResponse(path, 303)


def status_of(error: UserError) -> int:
    return STATUS.get(type(error), 400)


def endpoint(store: Store, handler: Callable[[Visit], Response], roles: Collection[str] | None) -> Callable[..., Any]:
    """`roles` is None for the pages that come before sign-in."""

    def answer(visit: Visit) -> Response:
        try:
            visit.signed_in = accounts.signed_in(store, visit.token)
            if roles is not None and visit.signed_in is None:
                return visit.refusal("You have been signed out.", 401) if visit.is_api else go("/sign-in")
            if visit.request.method == "POST":
                given = visit.request.headers.get("x-csrf-token") or visit.field("csrf")
                if not hmac.compare_digest(given.encode(), visit.csrf.encode()):
                    return visit.refusal("This page is from an earlier sign-in. Reload it, and try again.", 403)
            if roles is not None and visit.account.role not in roles:
                return visit.refusal("That page is for the study’s lead.", 403)
            return handler(visit)
        except UserError as error:
            return visit.refusal(str(error), status_of(error))

    async def respond(request: Request) -> Response:
        name = f"chart2model-{request.url.port or 0}"  # browsers share cookies between ports
        held = request.cookies.get(name)
        try:
            visit = Visit(request, store, await request.body(), held or secrets.token_urlsafe(32))
        except ClientDisconnect:  # a tab was closed while it saved
            return Response(status_code=400)
        response = await run_in_threadpool(answer, visit)
        if visit.token != held:
            response.set_cookie(name, visit.token, httponly=True, samesite="lax", secure=request.url.scheme == "https")
        return response

    return respond
