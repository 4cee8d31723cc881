"""A worker's calls to the service."""

from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from tsgd_sweep import Client
from tsgd_sweep.contract import protocol
from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.contract.protocol import Checkpoint, Claim, ClaimReply, ClaimRequest
from tsgd_sweep.files import digest_of
from tsgd_workers.messages import Kept, Saved


class Link:
    def __init__(self, client: Client, home: Path) -> None:
        self._client = client
        self._datasets = home / "datasets"  # The service's own folder, on the same machine.
        self._verified: set[Path] = set()

    def register(self, worker_id: str, worker: protocol.Registration) -> None:
        self._client.request("PUT", f"/api/workers/{worker_id}", **_json(worker))

    def heartbeat(self, worker_id: str, beat: protocol.Heartbeat) -> protocol.Renewal:
        return self._client.ask(
            protocol.Renewal, "POST", f"/api/workers/{worker_id}/beats", **_json(beat)
        )

    def await_look(self, worker_id: str, answered: protocol.Look) -> protocol.Look:
        return self._client.ask(
            protocol.Look, "POST", f"/api/workers/{worker_id}/looks", **_json(answered)
        )

    def leave(self, worker_id: str) -> None:
        self._client.request("DELETE", f"/api/workers/{worker_id}", timeout=1)

    def claim(self, request: ClaimRequest) -> ClaimReply:
        return self._client.ask(ClaimReply, "POST", "/api/claims", **_json(request))

    def report(self, run_id: int, report: protocol.Report) -> None:
        self._client.request("POST", f"/api/runs/{run_id}/reports", **_json(report))

    def upload(self, claim: Claim, saved: Saved | Kept) -> None:
        if isinstance(saved, Kept):
            place = f"weights/{saved.digest}?suffix={saved.path.suffix}"
        else:
            place = f"checkpoints/{saved.checkpoint.digest}?records={saved.checkpoint.records}"
        with saved.path.open("rb") as file:
            route, headers = f"/api/runs/{claim.run_id}/{place}", {"Lease-Token": claim.token}
            self._client.request("PUT", route, headers=headers, content=file)

    def checkpoint(self, claim: Claim, checkpoint: Checkpoint, folder: Path) -> Saved:
        route = f"/api/runs/{claim.run_id}/checkpoints/{checkpoint.digest}"
        return Saved(
            self._client.save(route, folder / "resume.pt", checkpoint.digest, "The checkpoint"),
            checkpoint,
        )

    def dataset_file(self, dataset: Dataset | None) -> Path | None:
        if dataset is None or dataset.digest is None:
            return None
        path = self._datasets / f"{dataset.digest}.npz"
        if path not in self._verified or not path.exists():
            self._datasets.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists() or digest_of(path) != dataset.digest:
                    route, what = (
                        f"/api/datasets/files/{dataset.digest}",
                        f"The data set {dataset.name}",
                    )
                    self._client.save(route, path, dataset.digest, what)
            self._verified.add(path)
        return path


def _json(body: BaseModel) -> dict[str, Any]:
    return {"content": body.model_dump_json(), "headers": {"Content-Type": "application/json"}}
