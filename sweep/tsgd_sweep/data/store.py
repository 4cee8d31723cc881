"""Added data sets: each a checked .npz named by its digest, and a small index file by name.

They are files, not rows, so that one added before the first start is there with any database.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tsgd_sweep.contract.datasets import Dataset, DatasetView, Target
from tsgd_sweep.data.arrays import Data, Raw, save
from tsgd_sweep.data.genuine import check_genuine
from tsgd_sweep.data.names import STANDARD_DATASETS, check_name
from tsgd_sweep.data.tidying import describe, stored_arrays, tidy, with_majority
from tsgd_sweep.errors import Conflict, NotFound, quoted, suggest
from tsgd_sweep.files import digest_of, draft, publish


class Datasets:
    def __init__(self, home: Path) -> None:
        self.folder = home / "datasets"
        self._changing = FileLock(home / "datasets.lock")

    def all(self) -> dict[str, Dataset]:
        """A standard data set that has been downloaded or added has its digest."""
        added = (Dataset(**dict(view)) for view in self._added())
        return STANDARD_DATASETS | {dataset.name: dataset for dataset in added}

    def described(self) -> list[DatasetView]:
        """The added data sets, followed by the standard ones that are not among them."""
        views = {view.name: view for view in self._added()}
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

    def admit(
        self, name: str, raw: Raw, target: Target | None = None, replace: bool = False
    ) -> DatasetView:
        """Adds what a user gave. A standard name takes only that data set, and other data under
        the same name is replaced only on request."""
        name, data = check_name(name), tidy(raw, target)
        check_genuine(view := describe(data, name, None, raw), data)
        return self._store(view, data, replace)

    def add(self, name: str, raw: Raw, target: Target | None = None) -> DatasetView:
        """Adds data that the caller vouches for, such as a download that has its checksum."""
        name, data = check_name(name), tidy(raw, target)
        return self._store(describe(data, name, None, raw), data, replace=True)

    def _store(self, view: DatasetView, data: Data, replace: bool) -> DatasetView:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft(self.folder) as file, draft(self.folder) as index:
            save(stored_arrays(data), file)
            view = view.model_copy(update={"digest": digest_of(file)})
            index.write_text(view.model_dump_json(), encoding="utf-8")
            with self._changing:
                target = self.folder / f"{view.name}.json"
                if not replace and target.exists() and _view(target).digest != view.digest:
                    raise Conflict(
                        f"There is already a different data set called {view.name}. "
                        "Use another name, or ask for it to be replaced: --replace"
                    )
                publish(file, self.folder / f"{view.digest}.npz")
                publish(index, target)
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

    def _added(self) -> list[DatasetView]:
        views = []
        for index in sorted(self.folder.glob("*.json")):
            with suppress(FileNotFoundError):  # It was removed meanwhile.
                views.append(_view(index))
        return views


def _view(index: Path) -> DatasetView:
    view = DatasetView.model_validate_json(index.read_bytes())
    if "from_columns" in view.model_fields_set:
        return view
    # Release 0.1.0 wrote this index. It noted the label of every CSV file, and it let any data
    # have a standard name.
    view = view.model_copy(
        update={"from_columns": any(n.startswith("The label is the column ") for n in view.notes)}
    )
    if not view.is_sized_like(STANDARD_DATASETS.get(view.name, view)):
        view.notes.append(f"This is not the standard {view.name}. Remove it to get that back.")
    return with_majority(view)
