"""Who may use the service: its token, and the checks that keep other web pages out."""

import hmac
import secrets
from urllib.parse import quote, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from filelock import FileLock
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsgd_api.errors import problem
from tsgd_sweep.files import draft, publish
from tsgd_sweep.settings import PREFIX, Settings, check_token, is_loopback
from tsgd_sweep.version import VERSION, VERSION_HEADER

COOKIE_SECONDS = 30 * 24 * 3600
HEADERS = {
    # Plotly sets styles inline, and draws its downloads through data: and blob: images.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    VERSION_HEADER: VERSION,
}


def token_for(host: str, settings: Settings) -> str | None:
    """The token that a service on `host` requires. Beyond loopback there always is one."""
    if settings.token:
        return check_token(settings.token.get_secret_value())
    if is_loopback(host) and not settings.token_file:
        return None
    path = settings.token_path
    with FileLock(settings.home / "token.lock"):
        if not path.exists():
            with draft(path.parent) as new:
                new.write_text(secrets.token_urlsafe(32), encoding="utf-8")
                publish(new, path)
    return check_token(path.read_text(encoding="utf-8"))


class AccessCheck:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token
        key = (token or "").encode()
        # Browsers send a host's cookies to all its ports, so each service has its own name.
        self._cookie_name = f"tsgd_sweep_{hmac.digest(key, b'name', 'sha256').hex()[:8]}"
        self._cookie = hmac.digest(key, b"session", "sha256").hex()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if request.scope["path"] == "/api/health":
            return None
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return problem(request, 403, "Origin: pages of other sites may not use this service.")
        if self._token is None:
            # A site can point its own name at 127.0.0.1, and then is its own origin.
            if _names_loopback(host):
                return None
            fix = f"Use localhost, or set {PREFIX}TOKEN to allow other names."
            return problem(request, 403, f"Host: it does not name this machine. {fix}")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer.strip(), self._token):
            return None
        if request.method == "GET" and _same(request.query_params.get("token", ""), self._token):
            return self._log_in(request)
        if _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return None
        reply = problem(
            request,
            401,
            "This service needs its token. Open the login link that it printed when it started, "
            f"send 'Authorization: Bearer TOKEN', or set {PREFIX}TOKEN.",
        )
        reply.headers["WWW-Authenticate"] = "Bearer"
        return reply

    def _log_in(self, request: Request) -> Response:
        """Trade the token in the address for a cookie, and take it out of the address bar."""
        # One leading slash only: //name would lead to another site.
        reply = RedirectResponse("/" + quote(request.scope["path"].lstrip("/")), 303)
        secure = request.scope["scheme"] == "https"
        reply.set_cookie(
            self._cookie_name, self._cookie, COOKIE_SECONDS, secure=secure, httponly=True
        )
        return reply


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
