"""Plain text for counts, times, data sets and the names of metrics."""

from collections.abc import Mapping, Sequence

from tsgd_sweep.contract.datasets import ColumnView, DatasetView
from tsgd_sweep.contract.metrics import Metric
from tsgd_sweep.contract.views import SweepView

CAPITALS = {"cv": "CV", "rmse": "RMSE", "r2": "R²"}
PLAIN_DETAILS = ("device", "precision", "path")
# The same for nearly all of a sweep's runs, so only a run's own page has them.
SWEEP_DETAILS = ("software", "version", "code", "commit", "plugin", "compiling", "compiled")


def metric_in_sentence(metric_name: str) -> str:
    first, *rest = metric_name.split("_")
    first = "validation" if first == "val" and rest else first
    return " ".join(CAPITALS.get(word, word) for word in (first, *rest))


def metric(metric_name: str) -> str:
    words = metric_in_sentence(metric_name)
    return words[:1].upper() + words[1:]


def summary(judged: Metric) -> str:
    if judged.name.startswith("cv_"):  # Cross-validation gives one value, neither last nor best.
        return metric(judged.name)
    return f"{judged.summary.capitalize()} {metric_in_sentence(judged.name)}"


def details(how: Mapping[str, str]) -> str:
    plain = [how[key] for key in PLAIN_DETAILS if key in how]
    others = [
        f"{key}: {text}"
        for key, text in how.items()
        if key not in (*PLAIN_DETAILS, *SWEEP_DETAILS, "warning")
    ]
    return " · ".join(plain + others)


def duration(seconds: float) -> str:
    if seconds < 99.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours / 24:.1f} days"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def seconds(short: float) -> str:
    return f"{1000 * short:.3g} ms" if short < 0.9995 else f"{short:,.1f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def runs_done(sweep: SweepView) -> str:
    done = sum(sweep.runs[state] for state in ("complete", "diverged", "pruned", "failed"))
    return f"{done}/{sweep.total_runs}"


def left_out(sweep: SweepView) -> str:
    return f"{count(sweep.left_out, 'point')} left out. The first: {sweep.left_out_reason}"


def shape(data: DatasetView) -> str:
    if len(data.shape) == 3:
        return f"{data.shape[0]}×{data.shape[1]} " + {1: "grey", 3: "RGB"}.get(
            data.shape[2], f"×{data.shape[2]}"
        )
    if data.nonzeros is None:
        return count(data.shape[0], "feature")
    filled = data.nonzeros / (data.train + data.test)
    return f"{count(data.shape[0], 'feature')}, sparse ({filled:,.1f} a row)"


def target(data: DatasetView) -> str:
    return {0: "a quantity", 1: "1 class"}.get(data.classes, f"{data.classes:,} classes")


def origin(data: DatasetView) -> str:
    return "added" if data.digest else "built in" if data.name == "digits" else "a download"


def dataset(data: DatasetView) -> list[str]:
    """Sentences that say how a data set was read."""
    rows = count(data.train + data.test, "image" if len(data.shape) == 3 else "row")
    how = "a fixed stratified split" if data.split_made else "its own split"
    kind = f"one of {target(data)}" if data.classes > 1 else target(data)
    how += ". The SVMs cross-validate on all" if data.split_made and len(data.shape) == 1 else ""
    return [
        f"{rows} of {shape(data)}; the label is {kind}.",
        f"{data.train:,} to train on and {data.test:,} to test: {how}.",
        *data.notes,
    ]


def column_type(column: ColumnView) -> str:
    if column.question and column.role != "undecided":
        return "in doubt"
    if column.type == "number":
        mark = "decimal comma" if column.decimal == "comma" else ""
        return ", ".join(filter(None, ("number", column.unit and f"in {column.unit}", mark)))
    return f"categories: {column.encoding}" if column.encoding else column.type


def notable_columns(columns: Sequence[ColumnView], most: int) -> list[ColumnView]:
    """Of a wide table: the ends, and the columns that are not plain numeric features."""

    def rank(column: ColumnView) -> tuple[bool, ...]:
        is_plain = column.type == "number" and not column.missing
        is_inside = columns[0].number < column.number < columns[-1].number
        return (
            column.role != "label",
            not column.question,
            column.role == "feature",
            is_inside,
            is_plain,
        )

    return sorted(sorted(columns, key=rank)[:most], key=lambda column: column.number)
