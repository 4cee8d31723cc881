"""Added data sets: each a checked .npz named by its digest, and a small index file by name.

They are files, not rows, so that one added before the first start is there with any database.
"""

import dataclasses
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from filelock import FileLock

from tsgd_sweep.contract.datasets import Dataset, DatasetView, Target
from tsgd_sweep.data.arrays import Data, Raw, restore, save
from tsgd_sweep.data.genuine import check_genuine
from tsgd_sweep.data.names import STANDARD_DATASETS, check_name
from tsgd_sweep.data.tidying import describe, stored_arrays, tidy, with_majority
from tsgd_sweep.errors import Conflict, InvalidInput, NotFound, quoted, suggest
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
        if path.is_file():
            return path
        # A sweep from release 0.1.0 knows its table by the digest that it had without names.
        for view in self._added():
            if view.digest and view.bare_digest == digest:
                with draft(self.folder) as file:
                    _save_bare(restore(self.file(view.digest, name)), file)
                    publish(file, path)
                return path
        raise NotFound(
            f"The data set {name or digest[:12]} is not there as it was. "
            "Add the same files again: tsgd-sweep data add"
        )

    def admit(
        self, name: str, raw: Raw, target: Target | None = None, replace: bool = False
    ) -> DatasetView:
        """Adds what a user gave. A standard name takes only that data set, and other data under
        the same name is replaced only on request."""
        name, data = check_name(name), tidy(raw, target)
        check_genuine(view := describe(data, name, None, raw), lambda: data)
        return self._store(view, data, replace)

    def add(self, name: str, raw: Raw, target: Target | None = None) -> DatasetView:
        """Adds data that the caller vouches for, such as a download that has its checksum."""
        name, data = check_name(name), tidy(raw, target)
        return self._store(describe(data, name, None, raw), data, replace=True)

    def _store(self, view: DatasetView, data: Data, replace: bool) -> DatasetView:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft(self.folder) as file:
            if data.features is not None and data.missing is None:
                _save_bare(data, file)
                view = view.model_copy(update={"bare_digest": digest_of(file)})
            save(stored_arrays(data), file)
            view = view.model_copy(update={"digest": digest_of(file)})
            with self._changing:
                present = {each.name: each for each in self._added()}.get(view.name, view)
                is_same = present.digest == view.digest or (
                    present.from_columns and present.digest == view.bare_digest
                )
                if not (replace or is_same):
                    raise Conflict(
                        f"There is already a different data set called {view.name}. "
                        "Use another name, or ask for it to be replaced: --replace"
                    )
                publish(file, self.folder / f"{view.digest}.npz")
                self._write_index(view)
        return view

    def _write_index(self, view: DatasetView) -> None:
        with draft(self.folder) as index:
            index.write_text(view.model_dump_json(), encoding="utf-8")
            publish(index, self.folder / f"{view.name}.json")

    def remove(self, name: str, used: Collection[Dataset]) -> None:
        """Also removes replaced files, except those that a sweep has `used` under another name."""
        with self._changing:
            added = [view.name for view in self._added()]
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
        if not all(map(_is_current, views := self._indexes())):
            with self._changing:
                for view in self._indexes():
                    if not _is_current(view):
                        self._upgrade(view)
            views = self._indexes()
        return views

    def _indexes(self) -> list[DatasetView]:
        views = []
        for index in sorted(self.folder.glob("*.json")):
            with suppress(FileNotFoundError):  # It was removed meanwhile.
                views.append(DatasetView.model_validate_json(index.read_bytes()))
        return views

    def _upgrade(self, view: DatasetView) -> None:
        """Rewrites an index of release 0.1.0, which let any data have a standard name. Such data
        gets a name of its own too, and the standard name is refused until it is removed. A sweep
        file that gives the name could mean either, so neither is chosen silently."""
        is_csv = any(note.startswith("The label is the column ") for note in view.notes)
        view = with_majority(view.model_copy(update={"from_columns": is_csv}))
        try:
            check_genuine(view, lambda: restore(self.folder / f"{view.digest}.npz"))
        except (InvalidInput, FileNotFoundError, BadZipFile):
            own = f"my_{view.name}"
            while (self.folder / f"{own}.json").exists():
                own = f"my_{own}"
            self._write_index(view.model_copy(update={"name": own}))
            note = (
                f"This is not the standard {view.name}, so new sweeps must call it {own}. "
                f"Removing {view.name} brings the standard one back, and leaves {own}."
            )
            view = view.model_copy(update={"is_misnamed": True, "notes": [*view.notes, note]})
        self._write_index(view)


def _is_current(view: DatasetView) -> bool:
    return "from_columns" in view.model_fields_set


def _save_bare(data: Data, path: Path) -> None:
    save(stored_arrays(dataclasses.replace(data, features=None)), path)
