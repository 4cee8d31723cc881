"""The standard data sets, and how a typed name finds a data set."""

import re
from collections.abc import Mapping

from tsgd_sweep.contract.datasets import Dataset
from tsgd_sweep.errors import InvalidInput, quoted, suggest

STANDARD_DATASETS = {
    name: Dataset(name=name, train=train, test=test, shape=shape, classes=classes)
    for name, train, test, shape, classes in [
        ("cifar10", 50_000, 10_000, (32, 32, 3), 10),
        ("cifar100", 50_000, 10_000, (32, 32, 3), 100),
        ("mnist", 60_000, 10_000, (28, 28, 1), 10),
        ("fashion_mnist", 60_000, 10_000, (28, 28, 1), 10),
        ("digits", 1_280, 517, (8, 8, 1), 10),
    ]
}
# A downloaded data set gets these from its labels. The largest class of the digits is 5.
STANDARD_DATASETS["digits"] = STANDARD_DATASETS["digits"].model_copy(
    update={"majority": 141 / 1_280, "test_majority": 41 / 517}
)


def dataset_name(typed: str) -> str:
    """One spelling for CIFAR-10, cifar10, Fashion-MNIST and the like."""
    standard = {name.replace("_", ""): name for name in STANDARD_DATASETS}
    return standard.get(typed.lower().replace("-", "").replace("_", ""), typed.lower())


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InvalidInput(
            "name",
            f"{quoted(name)} cannot name a data set. Use up to 64 letters, digits, '_', '-' and "
            "'.', starting with a letter or digit.",
        )
    return dataset_name(name)


def find_dataset(
    typed: str, datasets: Mapping[str, Dataset], field: str = "parameters.dataset"
) -> Dataset:
    if dataset_name(typed) not in datasets:
        raise InvalidInput(
            field,
            f"there is no data set {quoted(typed)}. {suggest(typed, datasets)} "
            "Add your own with: tsgd-sweep data add NAME PATH",
        )
    if (found := datasets[dataset_name(typed)]).is_misnamed:
        raise InvalidInput(
            field,
            f"the data that was added as {found.name} is not that standard data set. Use its new "
            f"name, which 'tsgd-sweep data list' shows. To get the standard one back: "
            f"tsgd-sweep data remove {found.name}",
        )
    return found
