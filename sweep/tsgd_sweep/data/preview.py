"""What adding a file would do, with nothing stored."""

from collections.abc import Callable

from tsgd_sweep.contract.datasets import DatasetPreview, Target
from tsgd_sweep.data.arrays import Raw
from tsgd_sweep.data.formats.tables.features import Unsettled
from tsgd_sweep.data.tidying import describe, tidy
from tsgd_sweep.errors import InvalidInput


def preview(read: Callable[[], Raw], target: Target | None) -> tuple[DatasetPreview, Raw | None]:
    """Once a table's columns are known, a problem is returned beside them as a question. Any other
    problem is raised. What was read is returned too, if it can be added."""
    try:
        raw = read()
    except Unsettled as question:
        return DatasetPreview(columns=list(question.columns), question=str(question)), None
    columns = raw.layout.columns if raw.layout else []
    try:
        dataset = describe(tidy(raw, target), "", None, raw)
    except InvalidInput as question:
        if not columns:
            raise
        return DatasetPreview(columns=columns, question=str(question)), None
    return DatasetPreview(columns=columns, dataset=dataset), raw
