"""A sweep as the Python client hands it out."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlencode

from pydantic import PrivateAttr

from tsgd_sweep.client.connection import Connection
from tsgd_sweep.contract.findings import Sensitivity
from tsgd_sweep.contract.metrics import Summary
from tsgd_sweep.contract.views import Page, RunView, SweepView
from tsgd_sweep.errors import SweepError, Unavailable

if TYPE_CHECKING:
    import pandas
    import plotly.graph_objects

POLL_SECONDS = 0.5


class Sweep(SweepView):
    """A sweep as it was at the last call. Each method that acts on it updates its fields."""

    _connection: Connection = PrivateAttr()

    def attach(self, connection: Connection) -> Self:
        self._connection = connection
        return self

    def refresh(self) -> Self:
        return self._act("GET", "")

    def wait(self, progress: bool = True, check: Callable[[], None] = lambda: None) -> Self:
        """Until it has ended. It waits out a pause, and a restart of the service.
        `check` is called now and then, and may raise to give up."""
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = (
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
        )
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, disable=not progress) as bar:
            task = bar.add_task("", total=1)

            def show() -> None:
                check()
                bar.update(task, completed=self.progress, description=self.pace)

            return self.follow(show)

    def follow(self, show: Callable[[], object]) -> Self:
        """As `wait`, calling `show` after each look."""
        self.refresh()
        while True:
            with suppress(Unavailable):
                show()
                if self.finished_at:
                    return self
            time.sleep(POLL_SECONDS)
            with suppress(Unavailable):
                self.refresh()

    def pause(self) -> Self:
        return self._act("POST", "/pause")

    def resume(self) -> Self:
        return self._act("POST", "/resume")

    def cancel(self) -> Self:
        return self._act("POST", "/cancel")

    def retry(self) -> Self:
        """Queue its failed and cancelled runs again. With no result yet, it takes the code as it
        is now."""
        return self._act("POST", "/retry", timeout=600)

    def rerun(self) -> Self:
        """A new sweep with the same settings, on the code as it is now."""
        new = self._connection.ask(type(self), "POST", f"{self._route}/rerun", timeout=600)
        return new.attach(self._connection)

    def extend(self, **more: Any) -> Self:
        """Add `seeds` (how many more, or which), more `trials`, or `parameters`' values."""
        return self._act("POST", "/extend", json=more, timeout=600)

    def settle(self, max_runs: int | None = None) -> Self:
        """Add seeds where they decide a verdict, until all are settled or it has `max_runs`."""
        return self._act("POST", "/settle", params=_query({"max_runs": max_runs}), timeout=600)

    def adjust(self, **changes: float | str | None) -> Self:
        """Change its `priority`, `max_hours`, `metric`, `goal`, `summary` or `tolerance`."""
        return self._act("PATCH", "", json=changes, timeout=600)

    def delete(self) -> None:
        self._connection.request("DELETE", self._route, timeout=600)

    def records(self, **query: Any) -> list[RunView]:
        """Its runs. `state`, `trial` and `sort` choose and order them."""
        return self._connection.all_of(f"{self._route}/runs", Page[RunView], query)

    def dataframe(self) -> "pandas.DataFrame":
        """A row for each run, and a column for each parameter. It needs pandas."""
        try:
            import pandas
        except ImportError:
            raise SweepError("dataframe() needs pandas: pip install pandas") from None
        rows = []
        for run in self.records():
            row = run.model_dump(exclude={"params", "details"})
            rows.append(row | {f"params.{k}" if k in row else k: v for k, v in run.params.items()})
        return pandas.DataFrame(rows)

    def sensitivity(self, summary: Summary | None = None, **question: Any) -> Sensitivity:
        """The answer. `summary`, `metric`, `goal`, `tolerance` and `hold` ask it anew."""
        query = _query(question | {"summary": summary})
        return self._connection.ask(Sensitivity, "GET", f"{self._route}/sensitivity", params=query)

    def figures(self) -> list[str]:
        return self._connection.all_of(f"{self._route}/figures", Page[str])

    def figure(self, name: str, **view: Any) -> "plotly.graph_objects.Figure":
        """The page's own figure. It takes the options of `sensitivity`, `smooth` and `seeds`."""
        import plotly.graph_objects

        route = f"{self._route}/figures/{quote(name, safe='')}"
        figure = plotly.graph_objects.Figure(
            self._connection.request("GET", route, params=_query(view)).json()
        )
        return figure.update_layout(template="none")

    def export(self, folder: Path | str, **view: Any) -> None:
        """Save its report, runs, curves, tables and sweep file. The options are `figure`'s."""
        query = urlencode(_query(view), doseq=True)
        for name in self._connection.all_of(f"{self._route}/export", Page[str]):
            self._connection.save(
                f"{self._route}/export/{name}?{query}", Path(folder, Path(name).name)
            )

    @property
    def _route(self) -> str:
        return f"/api/sweeps/{self.id}"

    def _act(self, method: str, action: str, **options: Any) -> Self:
        vars(self).update(self._connection.ask(SweepView, method, self._route + action, **options))
        return self


def _query(options: dict[str, Any]) -> dict[str, Any]:
    """`hold` can also be a dict of values by parameter."""
    if isinstance(held := options.get("hold"), dict):
        options = options | {"hold": [f"{name}={value}" for name, value in held.items()]}
    return {key: value for key, value in options.items() if value is not None}
