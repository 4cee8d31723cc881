"""The experiments of arXiv 2106.06753, in its order, with the values that it prints."""

from dataclasses import dataclass, field

OPTIMIZERS = ("NSGD", "Adam", "AMSGrad", "AdaBound", "TSGD")
TEST, TRAIN, LOSS = MEASURES = ("test_accuracy", "train_accuracy", "train_loss")


@dataclass(frozen=True)
class PaperClaim:
    text: str
    values: tuple[float, ...] = ()  # Those that it is about, if not all.
    better: float | None = None  # Which should win. Without one, none should.


@dataclass(frozen=True)
class Experiment:
    title: str
    parameter: str | None  # What its figures have a line for.
    figures: dict[str, str]  # The metric, by the figure's number.
    table: int | None = None
    # For each of MEASURES, the best value over training of each of OPTIMIZERS.
    printed: dict[str, tuple[float, ...]] = field(default_factory=dict)
    claims: tuple[PaperClaim, ...] = ()


def _comparison(
    title: str, figures: dict[str, str], table: int, *rows: tuple[float, ...]
) -> Experiment:
    return Experiment(title, "variant", figures, table, dict(zip(MEASURES, rows, strict=True)))


_ON_GAMMA = (
    PaperClaim("An early transition is worse (1/8 against 3/8)", (1 / 8, 3 / 8), better=3 / 8),
    PaperClaim(
        "After the plateau is better than at it (1/2 against 1/4)", (1 / 4, 1 / 2), better=1 / 2
    ),
    PaperClaim("The later transitions differ little (3/8 to 3/4)", (3 / 8, 1 / 2, 5 / 8, 3 / 4)),
)

# By the name of the preset that runs it.
EXPERIMENTS = {
    "figure1": Experiment("SGDM, then plain SGD, on CIFAR-10", None, {"1a": TEST, "1b": LOSS}),
    "table1": _comparison(
        "The FCNN on MNIST",
        {"2": TEST, "3": LOSS},
        1,
        (0.9813, 0.9813, 0.9811, 0.9797, 0.9829),
        (1.0, 1.0, 1.0, 1.0, 1.0),
        (0.0105, 0.0144, 0.0129, 0.0126, 0.0098),
    ),
    "table2": _comparison(
        "CIFAR-10 at constant rates",
        {"4": TEST, "5": TRAIN, "6": LOSS},
        2,
        (0.8802, 0.9039, 0.9070, 0.9215, 0.9277),
        (0.9004, 0.9392, 0.9476, 0.9856, 0.9980),
        (0.2961, 0.1776, 0.1534, 0.0447, 0.0218),
    ),
    "table3": _comparison(
        "CIFAR-10 with falling rates",
        {"7": TEST},
        3,
        (0.9456, 0.9311, 0.9384, 0.9466, 0.9514),
        (0.9916, 0.9936, 0.9976, 0.9999, 1.0),
        (0.0270, 0.0206, 0.0116, 0.0014, 0.0015),
    ),
    # Numbered as in the paper's text: its captions name the loss twice.
    "table4": _comparison(
        "CIFAR-100 at constant rates",
        {"8": TEST, "9": TRAIN, "10": LOSS},
        4,
        (0.6286, 0.6762, 0.6862, 0.6995, 0.7604),
        (0.7283, 0.8203, 0.8412, 0.9790, 0.9995),
        (0.9218, 0.5840, 0.5243, 0.0817, 0.0075),
    ),
    "table5": _comparison(
        "CIFAR-100 with falling rates",
        {"11": TEST},
        5,
        (0.7669, 0.7333, 0.7428, 0.7548, 0.7763),
        (0.9942, 0.9833, 0.9906, 0.9998, 0.9998),
        (0.0391, 0.0743, 0.0199, 0.0052, 0.0064),
    ),
    "ur": Experiment(
        "The upper rate on CIFAR-10",
        "ur",
        {"12": TEST},
        claims=(PaperClaim("The result depends little on UR"),),
    ),
    "lr": Experiment(
        "The lower rate on CIFAR-10",
        "lr",
        {"13": TEST},
        claims=(PaperClaim("The result depends little on LR"),),
    ),
    "gamma": Experiment(
        "γ on CIFAR-10", "transition", {"14": TEST, "15": TRAIN, "16": LOSS}, 6, claims=_ON_GAMMA
    ),
    "gamma100": Experiment("γ on CIFAR-100", "transition", {"17": TEST}, claims=_ON_GAMMA),
}
