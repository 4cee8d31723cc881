"""HTTP to the service, for the client and for workers."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import httpx

from tsgd_sweep.errors import Conflict, InvalidInput, NotFound, SweepError, Unavailable
from tsgd_sweep.files import draft, publish
from tsgd_sweep.settings import PREFIX, check_token, is_loopback, load_settings
from tsgd_sweep.views import Page, T

ERRORS: dict[int, type[SweepError]] = {404: NotFound, 409: Conflict}


class NoService(Unavailable):
    """Nothing listens at the address."""


class Connection:
    """Without arguments, it uses TSGD_SWEEP_URL and TSGD_SWEEP_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._settings = load_settings()
        try:
            address = httpx.URL(url or self._settings.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.query:
            raise InvalidInput(f"{PREFIX}URL", "expected an address such as http://HOST:8000.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.is_local = is_loopback(address.host)
        self._token = token or (self._settings.token and self._settings.token.get_secret_value())
        self._http = httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(30, connect=5),
            # A proxy from the environment cannot reach this machine's loopback.
            trust_env=not self.is_local,
            # Loading the certificates takes longer than most commands.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def request(self, method: str, route: str, **options: Any) -> httpx.Response:
        with self.stream(method, route, **options) as reply:
            reply.read()
        return reply

    @contextmanager
    def stream(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        """Any route. Whatever goes wrong is raised as a `SweepError`."""
        options["headers"] = options.get("headers", {}) | self._authorization()
        try:
            with self._http.stream(method, route, **options) as reply:
                if not reply.is_success:
                    raise self._error_of(reply)
                yield reply
        except httpx.ConnectError as error:
            raise NoService(
                f"No service answers at {self.url} ({error}). "
                f"Start one with 'tsgd-sweep serve', or set {PREFIX}URL."
            ) from None
        except httpx.TransportError as error:
            cause = type(error).__name__
            raise Unavailable(f"The connection to {self.url} broke ({cause}).") from None

    def save(self, route: str, target: Path) -> None:
        """The file appears whole, or not at all."""
        with draft(target.parent) as path:
            with self.stream("GET", route, timeout=600) as reply, path.open("wb") as file:
                file.writelines(reply.iter_bytes())
            path.chmod(0o644)
            publish(path, target)

    def _authorization(self) -> dict[str, str]:
        token, path = self._token, self._settings.token_path
        # The token that a service made on this machine is never offered to another machine.
        if not token and (self.is_local or self._settings.token_file) and path.exists():
            token = path.read_text(encoding="utf-8")
        return {"Authorization": f"Bearer {check_token(token)}"} if token else {}

    def _error_of(self, reply: httpx.Response) -> SweepError:
        reply.read()
        try:
            detail = str(reply.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered {reply.status_code} {reply.reason_phrase}."
        kind = Unavailable if reply.is_server_error else ERRORS.get(reply.status_code, SweepError)
        return kind(detail)

    def all_of(
        self, route: str, kind: type[Page[T]], query: Mapping[str, Any] | None = None
    ) -> list[T]:
        items: list[T] = []
        while True:
            reply = self.request(
                "GET", route, params={**(query or {}), "limit": 1000, "offset": len(items)}
            )
            page = kind.model_validate_json(reply.content)
            items += page.items
            if len(items) >= page.total or not page.items:
                return items
