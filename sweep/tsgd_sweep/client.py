"""The service's HTTP API, from Python."""

import json
import tempfile
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from tsgd_sweep.errors import Conflict, InvalidInput, NotFound, SweepError, Unavailable
from tsgd_sweep.findings import Sensitivity
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.settings import PREFIX, check_token, is_loopback, load_settings
from tsgd_sweep.views import OPEN, Page, Preview, RunDetail, RunView, SweepView, T, WorkerView

ERRORS: dict[int, type[SweepError]] = {404: NotFound, 409: Conflict}
POLL_SECONDS = 0.5
SweepSource = str | Path | Mapping[str, Any]


class NoService(Unavailable):
    """Nothing listens at the address."""


class Client:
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
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def submit(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> SweepView:
        """Queue a sweep file, a preset or a mapping. Overrides have the form KEY=VALUE."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        reply = self.request("POST", "/api/sweeps", headers=headers, **_sending(sweep, overrides))
        return SweepView.model_validate_json(reply.content)

    def preview(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> Preview:
        """What `submit` would queue."""
        reply = self.request("POST", "/api/previews", **_sending(sweep, overrides))
        return Preview.model_validate_json(reply.content)

    def sweeps(self) -> list[SweepView]:
        return self._all("/api/sweeps", Page[SweepView])

    def sweep(self, sweep_id: int) -> SweepView:
        return SweepView.model_validate_json(self.request("GET", f"/api/sweeps/{sweep_id}").content)

    def runs(self, sweep_id: int) -> list[RunView]:
        return self._all(f"/api/sweeps/{sweep_id}/runs", Page[RunView])

    def run(self, run_id: int) -> RunDetail:
        return RunDetail.model_validate_json(self.request("GET", f"/api/runs/{run_id}").content)

    def workers(self) -> list[WorkerView]:
        return self._all("/api/workers", Page[WorkerView])

    def cancel(self, sweep_id: int) -> SweepView:
        reply = self.request("POST", f"/api/sweeps/{sweep_id}/cancel")
        return SweepView.model_validate_json(reply.content)

    def extend(self, sweep_id: int, **more: Any) -> SweepView:
        """Add `seeds` (how many more, or which), `trials` (how many more) or `parameters`' values."""
        reply = self.request("POST", f"/api/sweeps/{sweep_id}/extend", json=more)
        return SweepView.model_validate_json(reply.content)

    def sensitivity(self, sweep_id: int) -> Sensitivity:
        reply = self.request("GET", f"/api/sweeps/{sweep_id}/sensitivity")
        return Sensitivity.model_validate_json(reply.content)

    def wait(
        self, sweep_id: int, on_update: Callable[[SweepView], None] = lambda _: None
    ) -> SweepView:
        """Return the sweep once it has ended. It waits out a restart of the service."""
        sweep = self.sweep(sweep_id)
        on_update(sweep)
        while sweep.state in OPEN:
            time.sleep(POLL_SECONDS)
            with suppress(Unavailable):
                sweep = self.sweep(sweep_id)
            on_update(sweep)
        return sweep

    def add_dataset(self, name: str, path: Path) -> Dataset:
        from tsgd_sweep.archives import files_of  # Late: it brings NumPy.

        several = files_of(path)
        with tempfile.TemporaryFile() if several else path.open("rb") as file:
            if several:
                with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                    for number, member in enumerate(several):
                        archive.write(member, f"{number}/{member.name}")
                file.seek(0)
            route = f"/api/datasets/{quote(name, safe='')}"
            reply = self.request("PUT", route, content=file, timeout=600)
        return Dataset.model_validate_json(reply.content)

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

    def _all(self, route: str, kind: type[Page[T]]) -> list[T]:
        items: list[T] = []
        while True:
            reply = self.request("GET", route, params={"limit": 1000, "offset": len(items)})
            page = kind.model_validate_json(reply.content)
            items += page.items
            if len(items) >= page.total or not page.items:
                return items


def read_sweep(sweep: SweepSource) -> bytes | str:
    """A sweep file's content, or a preset's name."""
    if isinstance(sweep, Mapping):
        return json.dumps(sweep).encode()
    path = Path(sweep)
    return path.read_bytes() if path.is_file() or path.suffix or len(path.parts) != 1 else str(sweep)


def _sending(sweep: SweepSource, overrides: Sequence[str]) -> dict[str, Any]:
    found = read_sweep(sweep)
    if isinstance(found, str):
        return {"params": {"set": list(overrides), "preset": found}}
    return {"params": {"set": list(overrides)}, "content": found}
