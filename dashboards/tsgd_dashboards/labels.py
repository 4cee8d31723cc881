"""How names and numbers are written, the same in figures, tables and the terminal. Plain text."""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from tsgd_sweep.parameters import Params, Value
from tsgd_sweep.views import DatasetView, Metric, SweepView

SYMBOLS = {"gamma": "γ", "ur": "UR", "lr": "LR", "c": "C"}
TRANSITION_FORMS = ("gamma", "transition")
HEADINGS = {
    "gamma": "γ, which sets the transition",
    "transition": "The transition, which sets γ",
    "ur": "UR, the upper rate",
    "lr": "LR, the lower rate",
}
CAPITALS = {"cv": "CV", "rmse": "RMSE", "r2": "R²"}
FRACTIONS = {
    f"{split}_{kind}"
    for split in ("train", "val", "test", "cv")
    for kind in ("accuracy", "balanced_accuracy", "inlier_rate")
}
PLAIN_DETAILS = ("device", "precision", "path")
# The same for nearly all of a sweep's runs, so only a run's own page has them.
SWEEP_DETAILS = ("software", "version", "code", "commit", "plugin", "compiling")
MISSING = "–"


def name(parameter: str) -> str:
    return SYMBOLS.get(parameter, parameter)


def heading(parameter: str) -> str:
    return HEADINGS.get(parameter, parameter)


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


def is_accuracy(metric_name: str) -> bool:
    """Only the built-in ones, which are known to be fractions: a plugin's may be a percentage."""
    return metric_name in FRACTIONS


def gamma(number: float) -> str:
    """With four digits of γ − 1, which is what tells one γ from another."""
    if not 1 < number < 2:
        return f"{number:.5g}"
    return f"{number:.{3 - math.floor(math.log10(number - 1))}f}"


def share(transition: float | None) -> str:
    if transition is None:
        return "never"
    fraction = Fraction(transition).limit_denominator(16)
    exact = fraction.denominator in (1, 2, 3, 4, 8, 16) and math.isclose(fraction, transition)
    return str(fraction) if exact else f"{transition:.3g}"


FORMATS: dict[str, Callable[[float], str]] = {"gamma": gamma} | dict.fromkeys(
    ("transition", "step_lr", "switch"), share
)


def value(parameter: str, given: Value, digits: int = 6) -> str:
    if given is None:
        return "none"
    if isinstance(given, bool):
        return str(given).lower()
    if not isinstance(given, float):
        return str(given)
    fraction, power = math.frexp(given)
    if fraction == 0.5 and not -2 <= power <= 11 and parameter not in FORMATS:
        return f"2^{power - 1}"
    return FORMATS[parameter](given) if parameter in FORMATS else f"{given:.{digits}g}"


def level(parameter: str, params: Params, digits: int = 6) -> str:
    """A swept value. γ and the transition always come together."""
    own, transition = params.get("gamma"), params.get("transition")
    if parameter not in TRANSITION_FORMS or "steps" not in params or not isinstance(own, float):
        return value(parameter, params[parameter], digits)
    at = share(transition if isinstance(transition, float) else None)
    return f"{gamma(own)} (transition {at})" if parameter == "gamma" else f"{at} (γ {gamma(own)})"


def settings(chosen: Iterable[str], params: Params) -> str:
    return ", ".join(f"{name(key)} = {level(key, params)}" for key in chosen)


def details(how: Mapping[str, str]) -> str:
    plain = [how[key] for key in PLAIN_DETAILS if key in how]
    others = [
        f"{key}: {text}"
        for key, text in how.items()
        if key not in (*PLAIN_DETAILS, *SWEEP_DETAILS, "warning")
    ]
    return " · ".join(plain + others)


def result(number: float | None, metric_name: str) -> str:
    if number is None:
        return MISSING
    return f"{number:.2%}" if is_accuracy(metric_name) and abs(number) <= 1 else f"{number:.4g}"


def change(number: float, metric_name: str) -> str:
    return f"{100 * number:.2f} points" if is_accuracy(metric_name) else f"{number:.3g}"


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
    return f"{number:,} {noun}{'s' * (number != 1)}"


def runs_done(sweep: SweepView) -> int:
    return sum(sweep.runs[state] for state in ("complete", "diverged", "pruned", "failed"))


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
    """What was understood of it."""
    rows = count(data.train + data.test, "image" if len(data.shape) == 3 else "row")
    how = "a fixed stratified split" if data.split_made else "its own split"
    how += ". The SVMs cross-validate on all" * (data.split_made and len(data.shape) == 1)
    return [
        f"{rows} of {shape(data)}; the label is {'one of ' * (data.classes > 1)}{target(data)}.",
        f"{data.train:,} to train on and {data.test:,} to test: {how}.",
        *data.notes,
    ]
