"""A sweep's results as files."""

import csv
import io
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

from tsgd_dashboards import pages, tables
from tsgd_dashboards.tables import Table
from tsgd_dashboards.view import View
from tsgd_sweep.analysis.results import Results
from tsgd_sweep.contract.views import RunView, SweepView
from tsgd_sweep.planning.spec_text import sweep_text
from tsgd_sweep.version import VERSION

RUN_COLUMNS = ["id", "trial", "seed", "state", "value", "test_value", "attempts", "reused"]
RUN_COLUMNS += ["seconds"]
RUN_DETAILS = ("device", "precision", "code", "commit")
RUNS_AT_A_TIME = 50
LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line break, a bracket or a star would be its argument.
    "*": "{*}",
    "γ": r"$\gamma$",
    "±": r"$\pm$",
    "–": "--",
    "’": "'",
}


@dataclass(frozen=True)
class Exportable:
    sweep: SweepView
    results: Results  # As the view has them.
    view: View
    runs: Callable[[], Iterable[RunView]]
    how_trained: Callable[
        [int], Iterable[dict[str, str]]
    ]  # The different details of a sweep's runs.
    records_as_text: Callable[[Iterable[int]], Iterable[list[dict[str, str | None]]]]  # By run.


def report(source: Exportable) -> Iterator[str]:
    yield pages.report(
        source.sweep,
        source.results,
        source.view,
        provenance(source),
        sweep_text(source.results.spec),
    )


def runs_csv(source: Exportable) -> Iterator[str]:
    names = list(dict.fromkeys(name for trial in source.results.trials for name in trial.params))
    header = [*RUN_COLUMNS, *(f"params.{name}" for name in names), *RUN_DETAILS, "error"]
    judged = {run.id: run for trial in source.results.trials for run in trial.runs}

    def as_judged(run: RunView) -> RunView:
        return run.model_copy(update=asdict(judged[run.id])) if is_asked else run

    is_asked = source.results.spec.metric != source.sweep.metric
    runs = (as_judged(run) for run in source.runs() if run.id in judged)
    rows = (
        [getattr(run, column) for column in RUN_COLUMNS]
        + [*map(run.params.get, names), *map(run.details.get, RUN_DETAILS), run.error]
        for run in runs
    )
    return _csv(header, rows)


def curves_csv(source: Exportable) -> Iterator[str]:
    """Only the last record settles the header, so the rows wait in a file."""
    swept = source.results.spec.swept
    runs = [(trial, run) for trial in source.results.trials for run in trial.runs]
    histories = source.records_as_text(run.id for _, run in runs)
    names: dict[str, None] = {}
    blocks = []  # The length of each run's rows, and how many of the names they have cells for.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        for (trial, run), records in zip(runs, histories, strict=True):
            names |= dict.fromkeys(itertools.chain.from_iterable(records))
            (start,) = _csv([run.id, trial.number, run.seed, *map(trial.point.get, swept)], [])
            start = start.removesuffix("\r\n")
            rows = (",".join([start, *[record.get(n) or "" for n in names]]) for record in records)
            blocks.append((spool.write("\r\n".join([*rows, ""])), len(names)))
        yield from _csv(["run", "trial", "seed", *(f"params.{n}" for n in swept), *names], [])
        spool.seek(0)
        for first in range(0, len(blocks), RUNS_AT_A_TIME):
            yield "".join(
                spool.read(length).replace("\r\n", "," * (len(names) - cells) + "\r\n")
                for length, cells in blocks[first : first + RUNS_AT_A_TIME]
            )


def _csv(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    remaining = itertools.chain([header], rows)
    while batch := list(itertools.islice(remaining, 2000)):
        csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in batch)
        yield text.getvalue()


def markdown(source: Exportable) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)

    for table in _tables(source.results):
        rule = ["---"] * len(table.header)
        head, *body = ([*map(escaped, row)] for row in [table.header, *table.rows])
        lines = "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])
        yield f"## {escaped(table.title)}\n\n{lines}\n{escaped(table.note)}\n\n"


def latex(source: Exportable) -> Iterator[str]:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(LATEX))

    yield "% Needs \\usepackage{booktabs}\n"
    for table in _tables(source.results):
        head, *body = (
            " & ".join(map(escaped, row)) + " \\\\\n" for row in [table.header, *table.rows]
        )
        yield (
            "\\begin{table}\n\\centering\n"
            f"\\caption{{{escaped(f'{table.title}. {table.note}')}}}\n"
            f"\\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}\n\\toprule\n{head}\\midrule\n"
            f"{''.join(body)}\\bottomrule\n\\end{{tabular}}\n\\end{{table}}\n\n"
        )


def _tables(results: Results) -> list[Table]:
    return [
        tables.verdicts(results),
        *(tables.levels(results, name) for name in results.spec.swept),
    ]


def sweep_file(source: Exportable) -> Iterator[str]:
    yield "".join(f"# {' '.join(line.split())}\n" for line in provenance(source))
    yield sweep_text(source.results.spec)


def provenance(source: Exportable) -> list[str]:
    """Lines that name the data, code and devices, which are needed to repeat the results."""
    kinds = ("device", "precision", "path", "version", "software")
    trained = {
        ", ".join(details[k] for k in kinds if k in details)
        for details in source.how_trained(source.sweep.id)
    }
    return [
        f"Sweep {source.sweep.id}, submitted {source.sweep.created_at:%Y-%m-%d %H:%M} UTC. "
        f"Exported by tsgd-sweep {VERSION} with Optuna {version('optuna')}.",
        *(
            f"Data: {name}, {f'SHA-256 {data.digest}' if data.digest else 'the standard one'}"
            for name, data in source.results.spec.datasets.items()
        ),
        *(f"Code: {code}" for code in source.sweep.code),
        *(f"Trained on: {how}" for how in sorted(trained - {""})),
    ]


FILES: dict[str, tuple[str, Callable[[Exportable], Iterator[str]]]] = {
    "report.html": ("text/html", report),
    "runs.csv": ("text/csv", runs_csv),
    "curves.csv": ("text/csv", curves_csv),
    "tables.md": ("text/markdown", markdown),
    "tables.tex": ("text/x-tex", latex),
    "sweep.yaml": ("application/yaml", sweep_file),
}
