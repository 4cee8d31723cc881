"""The service, from Python."""

import io
import json
import tempfile
import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsgd_sweep.client.connection import Connection
from tsgd_sweep.client.handle import Sweep
from tsgd_sweep.contract.bundles import BUNDLE_TYPE
from tsgd_sweep.contract.datasets import DatasetPreview, DatasetView, ReadOptions, Target
from tsgd_sweep.contract.views import Page, Preview, RunDetail, WorkerView
from tsgd_sweep.data.names import check_name
from tsgd_sweep.files import draft, publish

if TYPE_CHECKING:
    from tsgd_sweep.data.arrays import Progress, Raw

SweepSource = str | Path | Mapping[str, Any]


class Client(Connection):
    """A client of the service. By default it uses TSGD_SWEEP_URL and TSGD_SWEEP_TOKEN."""

    def submit(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> Sweep:
        """Queue a sweep file, a preset or a mapping. Overrides have the form KEY=VALUE."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        sent = _sending(sweep, overrides)
        return self.ask(Sweep, "POST", "/api/sweeps", headers=headers, **sent).attach(self)

    def preview(self, sweep: SweepSource, overrides: Sequence[str] = ()) -> Preview:
        """What `submit` would queue."""
        return self.ask(Preview, "POST", "/api/previews", **_sending(sweep, overrides))

    def sweeps(self) -> list[Sweep]:
        return [sweep.attach(self) for sweep in self.all_of("/api/sweeps", Page[Sweep])]

    def sweep(self, sweep_id: int) -> Sweep:
        return self.ask(Sweep, "GET", f"/api/sweeps/{sweep_id}").attach(self)

    def run(self, run_id: int) -> RunDetail:
        """A run, with all its records."""
        return self.ask(RunDetail, "GET", f"/api/runs/{run_id}")

    def log(self, run_id: int) -> str:
        """What the run printed."""
        return self.request("GET", f"/api/runs/{run_id}/log").text

    def save_weights(self, run_id: int, path: Path | str | None = None) -> Path:
        """Save a run's final weights. The default name is run-ID, with the format's suffix. Any
        files that are needed to apply the model are saved beside it, as PATH.range for example."""
        return self.save_model_files(run_id, path)[0]

    def save_model_files(self, run_id: int, path: Path | str | None = None) -> list[Path]:
        """As `save_weights`, but returns the paths of all the files, with the model's first."""
        named = (lambda _: Path(path)) if path else Path(f"run-{run_id}").with_suffix
        route = f"/api/runs/{run_id}/weights"
        with self.stream("GET", route, params={"all": True}, timeout=600) as reply:
            bundle = reply.read() if reply.headers.get("content-type") == BUNDLE_TYPE else None
        if bundle is None:
            return [self.save(route, named)]
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            first, *others = archive.namelist()
            model = named(Path(first).suffix)
            paths = [
                model,
                *(model.with_name(model.name + name.removeprefix(first)) for name in others),
            ]
            for name, target in zip(archive.namelist(), paths, strict=True):
                with draft(target.parent, 0o666) as file:
                    file.write_bytes(archive.read(name))
                    publish(file, target)
        return paths

    def workers(self) -> list[WorkerView]:
        return self.all_of("/api/workers", Page[WorkerView])

    def datasets(self) -> list[DatasetView]:
        return self.all_of("/api/datasets", Page[DatasetView])

    def preview_dataset(
        self, source: Path | str, test: Path | str | None = None, **options: Any
    ) -> DatasetPreview:
        """How `add_dataset` would understand the files. They are read here, and nothing is sent."""
        from tsgd_sweep.data.preview import preview  # Late: it brings NumPy.

        asked = ReadOptions.model_validate(options)
        return preview(lambda: _read(source, test, asked), asked.target)[0]

    def add_dataset(
        self,
        name: str,
        source: Path | str,
        test: Path | str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> DatasetView:
        """Add a data set. `test` is a separate test split, and `options` are `ReadOptions`.
        Other data of the same name is replaced only with `replace`."""
        name, asked = check_name(name), ReadOptions.model_validate(options)
        return self.send_dataset(name, _read(source, test, asked), asked.target, replace=replace)

    def send_dataset(
        self,
        name: str,
        raw: "Raw",
        target: Target | None,
        progress: "Progress" = lambda *_: None,
        replace: bool = False,
    ) -> DatasetView:
        """Upload data that was read here, since arrays are often far smaller than their files."""
        from tsgd_sweep.data.arrays import save

        def chunks(path: Path) -> Iterator[bytes]:
            with path.open("rb") as file:
                while chunk := file.read(2**20):
                    yield chunk
                    progress("Uploading", file.tell(), size)

        with draft(Path(tempfile.gettempdir())) as path:
            layout = {"layout": raw.layout} if raw.layout else {}
            save(raw.arrays | {"notes": raw.notes} | layout, path)
            size = path.stat().st_size
            return self.ask(
                DatasetView,
                "PUT",
                f"/api/datasets/{name}",
                params={"replace": replace} | ({"target": target} if target else {}),
                headers={"Content-Length": str(size)},
                content=chunks(path),
                timeout=3600,
            )

    def remove_dataset(self, name: str) -> None:
        self.request("DELETE", f"/api/datasets/{check_name(name)}")


def _read(source: Path | str, test: Path | str | None, options: ReadOptions) -> "Raw":
    from tsgd_sweep.data.formats.reading import read  # Late: it brings NumPy.

    return read(Path(source), options, test=Path(test) if test else None)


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
