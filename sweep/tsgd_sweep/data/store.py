"""Added data sets: each a checked .npz named by its digest, and a small index file by name.

They are files, not rows, so that one added before the first start is there with any database.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tsgd_sweep.contract.datasets import Dataset, DatasetView, Target
from tsgd_sweep.data.arrays import Raw, save
from tsgd_sweep.data.names import STANDARD_DATASETS, check_name
from tsgd_sweep.data.tidying import describe, stored_arrays, tidy
from tsgd_sweep.errors import NotFound, quoted, suggest
from tsgd_sweep.files import digest_of, draft, publish


class Datasets:
    def __init__(self, home: Path) -> None:
        self.folder = home / "datasets"
        self._changing = FileLock(home / "datasets.lock")

    def all(self) -> dict[str, Dataset]:
        """An added data set takes the place of a standard one of the same name."""
        added = map(Dataset.model_validate_json, self._indexes())
        return STANDARD_DATASETS | {dataset.name: dataset for dataset in added}

    def described(self) -> list[DatasetView]:
        """The added data sets, followed by the standard ones that none has replaced."""
        views = {view.name: view for view in map(DatasetView.model_validate_json, self._indexes())}
        rest = (dataset for name, dataset in STANDARD_DATASETS.items() if name not in views)
        return [*views.values(), *(DatasetView(**dict(dataset)) for dataset in rest)]

    def file(self, digest: str, name: str = "") -> Path:
        path = self.folder / f"{digest}.npz"
        if not path.is_file():
            raise NotFound(
                f"The data set {name or digest[:12]} is not there as it was. "
                "Add the same files again: tsgd-sweep data add"
            )
        return path

    def add(self, name: str, raw: Raw, target: Target | None = None) -> DatasetView:
        name, data = check_name(name), tidy(raw, target)
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft(self.folder) as file, draft(self.folder) as index:
            save(stored_arrays(data), file)
            view = describe(data, name, digest_of(file), raw.notes)
            index.write_text(view.model_dump_json(), encoding="utf-8")
            with self._changing:
                publish(file, self.folder / f"{view.digest}.npz")
                publish(index, self.folder / f"{name}.json")
        return view

    def remove(self, name: str, used: Collection[Dataset]) -> None:
        """Also removes replaced files, except those that a sweep has `used` under another name."""
        with self._changing:
            added = [index.stem for index in self.folder.glob("*.json")]
            if name not in added:
                fix = suggest(name, added) if added else ""
                raise NotFound(f"No data set {quoted(name)} was added. {fix}".strip())
            (self.folder / f"{name}.json").unlink()
            remaining = set(added) - {name}
            kept = {each.digest for each in (*used, *self.all().values()) if each.name in remaining}
            for file in self.folder.glob("*.npz"):
                if file.stem not in kept:
                    file.unlink()

    def _indexes(self) -> list[bytes]:
        contents = []
        for index in sorted(self.folder.glob("*.json")):
            with suppress(FileNotFoundError):  # It was removed meanwhile.
                contents.append(index.read_bytes())
        return contents
