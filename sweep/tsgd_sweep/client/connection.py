"""HTTP to the service, for the client and for workers."""

import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from tsgd_sweep import errors
from tsgd_sweep.contract.views import Page, T
from tsgd_sweep.errors import InvalidInput, SweepError, Unavailable
from tsgd_sweep.files import digest_of, draft, publish
from tsgd_sweep.settings import PREFIX, check_token, is_loopback, load_settings
from tsgd_sweep.version import VERSION, VERSION_HEADER

ERRORS: dict[int, type[SweepError]] = {
    404: errors.NotFound,
    409: errors.Conflict,
    412: errors.OtherVersion,
    413: errors.Refused,
    422: errors.Refused,
}
Reply = TypeVar("Reply", bound=BaseModel)


class NoService(Unavailable):
    """Nothing listens at the address."""


class Damaged(SweepError):
    """A file differs from its digest."""


class Connection:
    """Sends requests to one service, with its token."""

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
        # A proxy from the environment can reach neither this machine's loopback nor a name that
        # only the local network knows, such as a container's or a cluster node's.
        is_neighbour = address.scheme == "http" and re.fullmatch(r"[\w-]+", address.host)
        self._http = httpx.Client(
            base_url=self.url,
            headers={VERSION_HEADER: VERSION},
            timeout=httpx.Timeout(30, connect=5),
            trust_env=not (self.is_local or is_neighbour),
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

    def ask(self, kind: type[Reply], method: str, route: str, **options: Any) -> Reply:
        reply = self.request(method, route, **options)
        try:
            return kind.model_validate_json(reply.content)
        except ValidationError:
            if not (theirs := reply.headers.get(VERSION_HEADER)):
                raise SweepError(
                    f"{self.url} is not a tsgd-sweep service. Set {PREFIX}URL."
                ) from None
            raise SweepError(
                f"The service's reply cannot be read: it is version {theirs}, and this is "
                f"{VERSION}. Install the same code on both."
            ) from None

    @contextmanager
    def stream(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        """Request any route. Whatever goes wrong is raised as a `SweepError`."""
        if token := self.token:
            options["headers"] = options.get("headers", {}) | {"Authorization": f"Bearer {token}"}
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

    def save(
        self,
        route: str,
        target: Path | Callable[[str], Path],
        digest: str = "",
        what: str = "The file",
    ) -> Path:
        """The file appears whole, or not at all. A function gets the suffix that the service
        gives the file."""
        with self.stream("GET", route, timeout=600) as reply:
            if not isinstance(target, Path):
                named = re.search(r'(\.\w+)"$', reply.headers.get("content-disposition", ""))
                target = target(named[1] if named else "")
            # A checked file is a worker's own copy; any other is the user's to share.
            with draft(target.parent, 0o600 if digest else 0o666) as path:
                with path.open("wb") as file:
                    file.writelines(reply.iter_bytes())
                if digest and digest_of(path) != digest:
                    raise Damaged(
                        f"{what} is damaged: the service's copy does not match its digest."
                    )
                publish(path, target)
        return target

    def is_served(self) -> bool:
        """Whether a service answers. If one on another machine does not, that is an error."""
        try:
            self.request("GET", "/api/workloads?limit=1")  # A wrong token shows here too.
        except NoService:
            if not self.is_local:
                raise
            return False
        return True

    @property
    def token(self) -> str | None:
        token, path = self._token, self._settings.token_path
        # The token that a service made on this machine is never offered to another machine.
        if not token and (self.is_local or self._settings.token_file) and path.exists():
            token = path.read_text(encoding="utf-8")
        return check_token(token) if token else None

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
            part = {**(query or {}), "limit": 1000, "offset": len(items)}
            page = self.ask(kind, "GET", route, params=part)
            items += page.items
            if len(items) >= page.total or not page.items:
                return items
