"""The service, from Python."""

import json
import tempfile
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tsgd_sweep.connection import Connection
from tsgd_sweep.handle import Sweep
from tsgd_sweep.protocol import Dataset
from tsgd_sweep.views import Page, Preview, RunDetail, WorkerView

SweepSource = str | Path | Mapping[str, Any]


class Client(Connection):
    """Without arguments, it uses TSGD_SWEEP_URL and TSGD_SWEEP_TOKEN."""

    def submit(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> Sweep:
        """Queue a sweep file, a preset or a mapping. Overrides have the form KEY=VALUE."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        reply = self.request("POST", "/api/sweeps", headers=headers, **_sending(sweep, overrides))
        return Sweep.model_validate_json(reply.content).attach(self)

    def preview(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> Preview:
        """What `submit` would queue."""
        reply = self.request("POST", "/api/previews", **_sending(sweep, overrides))
        return Preview.model_validate_json(reply.content)

    def sweeps(self) -> list[Sweep]:
        return [sweep.attach(self) for sweep in self.all_of("/api/sweeps", Page[Sweep])]

    def sweep(self, sweep_id: int) -> Sweep:
        reply = self.request("GET", f"/api/sweeps/{sweep_id}")
        return Sweep.model_validate_json(reply.content).attach(self)

    def run(self, run_id: int) -> RunDetail:
        """With its curves."""
        return RunDetail.model_validate_json(self.request("GET", f"/api/runs/{run_id}").content)

    def save_weights(self, run_id: int, path: Path | str) -> None:
        self.save(f"/api/runs/{run_id}/weights", Path(path))

    def workers(self) -> list[WorkerView]:
        return self.all_of("/api/workers", Page[WorkerView])

    def add_dataset(self, name: str, source: Path | str) -> Dataset:
        from tsgd_sweep.archives import files_of  # Late: it brings NumPy.

        several = files_of(path := Path(source))
        with tempfile.TemporaryFile() if several else path.open("rb") as file:
            if several:
                with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                    for number, member in enumerate(several):
                        archive.write(member, f"{number}/{member.name}")
                file.seek(0)
            route = f"/api/datasets/{quote(name, safe='')}"
            reply = self.request("PUT", route, content=file, timeout=600)
        return Dataset.model_validate_json(reply.content)


def read_sweep(sweep: SweepSource) -> bytes | str:
    """A sweep file's content, or a preset's name."""
    if isinstance(sweep, Mapping):
        return json.dumps(sweep).encode()
    path = Path(sweep)
    return (
        path.read_bytes() if path.is_file() or path.suffix or len(path.parts) != 1 else str(sweep)
    )


def _sending(sweep: SweepSource, overrides: Sequence[str]) -> dict[str, Any]:
    found = read_sweep(sweep)
    if isinstance(found, str):
        return {"params": {"set": list(overrides), "preset": found}, "timeout": 600}
    return {"params": {"set": list(overrides)}, "content": found, "timeout": 600}
