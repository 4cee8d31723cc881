"""A worker's calls to the service."""

from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from tsgd_sweep import Client, SweepError
from tsgd_sweep.files import digest_of, draft, publish
from tsgd_sweep.protocol import Checkpoint, Claim, ClaimRequest, Dataset, Heartbeat, Renewal, Report
from tsgd_workers.messages import Kept, Saved

JSON = {"Content-Type": "application/json"}


class Damaged(SweepError):
    """A file differs from its digest."""


class Link:
    def __init__(self, client: Client, home: Path) -> None:
        self._client = client
        self._datasets = home / "datasets"  # The service's own folder, on the same machine.
        self._verified: set[Path] = set()

    def heartbeat(self, worker_id: str, beat: Heartbeat) -> Renewal:
        return Renewal.model_validate_json(self._send("PUT", f"/api/workers/{worker_id}", beat))

    def leave(self, worker_id: str) -> None:
        self._client.request("DELETE", f"/api/workers/{worker_id}", timeout=1)

    def claim(self, request: ClaimRequest) -> Claim | None:
        reply = self._send("POST", "/api/claims", request)
        return Claim.model_validate_json(reply) if reply else None

    def report(self, run_id: int, report: Report) -> None:
        self._send("POST", f"/api/runs/{run_id}/reports", report)

    def upload(self, claim: Claim, saved: Saved | Kept) -> None:
        if isinstance(saved, Kept):
            place = f"weights/{saved.digest}"
        else:
            place = f"checkpoints/{saved.checkpoint.digest}?records={saved.checkpoint.records}"
        with saved.path.open("rb") as file:
            route, headers = f"/api/runs/{claim.run_id}/{place}", {"Lease-Token": claim.token}
            self._client.request("PUT", route, headers=headers, content=file)

    def checkpoint(self, claim: Claim, checkpoint: Checkpoint, folder: Path) -> Saved:
        path = folder / "resume.pt"
        route = f"/api/runs/{claim.run_id}/checkpoints/{checkpoint.digest}"
        self._download(route, checkpoint.digest, path, "The checkpoint")
        return Saved(path, checkpoint)

    def dataset_file(self, dataset: Dataset | None) -> Path | None:
        if dataset is None or dataset.digest is None:
            return None
        path = self._datasets / f"{dataset.digest}.npz"
        if path not in self._verified or not path.exists():
            self._datasets.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists() or digest_of(path) != dataset.digest:
                    route = f"/api/datasets/files/{dataset.digest}"
                    self._download(route, dataset.digest, path, f"The data set {dataset.name}")
            self._verified.add(path)
        return path

    def _download(self, route: str, digest: str, target: Path, what: str) -> None:
        with draft(target.parent) as path:
            with self._client.stream("GET", route) as reply, path.open("wb") as file:
                file.writelines(reply.iter_bytes())
            if digest_of(path) != digest:
                raise Damaged(f"{what} is damaged: the service's copy does not match its digest.")
            publish(path, target)

    def _send(self, method: str, route: str, body: BaseModel) -> bytes:
        content = body.model_dump_json()
        return self._client.request(method, route, content=content, headers=JSON).content
