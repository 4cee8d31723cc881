"""How many runs settling takes, and how often its verdicts are wrong.

    python -m benchmarks.settling replay TABLE.csv --tolerance 0.005
    python -m benchmarks.settling errors

A table has a column for each swept parameter, then `seed`, `state` and the metrics. Every trial
has the same seeds. Unless the trials form a grid, the first one is the baseline.
"""

import argparse
import csv
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tsgd_sweep.analysis.comparisons import Comparisons, alpha_for
from tsgd_sweep.analysis.contrasts import contrast_of
from tsgd_sweep.analysis.gaps import Gaps
from tsgd_sweep.analysis.results import Results, RunResult, TrialResult
from tsgd_sweep.analysis.sensitivity import needs_of
from tsgd_sweep.contract.parameters import Parameter, Params
from tsgd_sweep.contract.schemas import WorkloadSchema
from tsgd_sweep.planning.catalog import Catalog
from tsgd_sweep.planning.designs import Design, design_of

Outcome = Callable[[Params, int], float | None]  # Of a trial's values and a seed. None diverges.


def plan(values: dict[str, list], tolerance: float, **keys: object) -> Design:
    parameters = {name: Parameter(type="number", default=each[0]) for name, each in values.items()}
    schema = WorkloadSchema(name="replay", metric="score", goal="maximize", parameters=parameters)
    text = {"workload": "replay", "seeds": "auto", "parameters": values, "tolerance": tolerance}
    return design_of(json.dumps(text | keys).encode(), (), Catalog(plugins={"replay": schema}))


def settle(design: Design, outcome: Outcome) -> Results:
    """Makes the service's decisions, with `outcome` in place of the workers."""
    runs: list[list[RunResult]] = [[] for _ in design.configurations]
    wanted = dict.fromkeys(range(len(runs)), len(design.spec.seeds))
    while True:
        for number, count in wanted.items():
            for seed in range(len(runs[number]) + 1, count + 1):
                value = outcome(design.configurations[number].point, seed)
                state = "diverged" if value is None else "complete"
                runs[number].append(RunResult(0, seed, state, value))
        trials = [
            TrialResult(number, each.point, each.params, runs[number])
            for number, each in enumerate(design.configurations)
        ]
        results = Results(design.spec, trials, lambda run: [{"score": run.seed}])
        wanted = needs_of(results).next
        if not wanted or sum(map(len, runs)) >= design.spec.max_runs:
            return results


def read_table(path: Path, metric: str) -> tuple[list[str], dict[tuple, dict[str, float | None]]]:
    rows = list(csv.DictReader(path.read_text().splitlines()))
    names = list(itertools.takewhile("seed".__ne__, rows[0]))
    table = defaultdict(dict)
    for row in rows:
        value = float(row[metric]) if row["state"] == "complete" else None
        table[tuple(float(row[name]) for name in names)][row["seed"]] = value
    return names, table


def true_gap(table: dict, place: int) -> float:
    """The largest gap between the table's means. A diverged run counts as 0."""
    groups = defaultdict(list)
    for point, runs in table.items():
        groups[point[:place] + point[place + 1 :]].append(np.mean([v or 0 for v in runs.values()]))
    return max(np.ptp(means) for means in groups.values())


def replay(path: Path, metric: str, tolerance: float, replays: int) -> dict[str, object]:
    """Each replay draws its seeds from the table's, with replacement. The table is the truth."""
    names, table = read_table(path, metric)
    values = {name: [*dict.fromkeys(point[i] for point in table)] for i, name in enumerate(names)}
    is_grid = len(table) == np.prod([len(each) for each in values.values()])
    design = plan(values, tolerance, method="grid" if is_grid else "one_at_a_time")
    gaps = {name: true_gap(table, place) for place, name in enumerate(names)}
    truth = {name: "sensitive" if gap > tolerance else "insensitive" for name, gap in gaps.items()}
    random, seeds = np.random.default_rng(0), list(next(iter(table.values())))
    runs, right, wrong, unsettled = [], 0, 0, 0
    for _ in range(replays):
        drawn = random.choice(seeds, 1001)
        results = settle(design, lambda p, seed, at=drawn: table[tuple(p.values())][at[seed]])
        found = {name: contrast_of(results, name) for name in names}
        runs.append(sum(len(trial.runs) for trial in results.trials))
        right += all(found[name].verdict == truth[name] for name in names)
        wrong += any(found[name].verdict not in (truth[name], "inconclusive") for name in names)
        unsettled += not all(each.settled for each in found.values())
    shares = {"all right": right, "any wrong": wrong, "budget spent": unsettled}
    return {
        "true gaps": {name: round(float(gap), 5) for name, gap in gaps.items()},
        "mean runs": float(np.mean(runs)),
        "median runs": float(np.median(runs)),
    } | {name: count / replays for name, count in shares.items()}


# The largest true gap is exactly the tolerance of 1, so either verdict is wrong. Each case has the
# values' means, their noise, and the skew of the last one's: 1 is a tail of bad runs, -1 of good.
CASES = {
    "Two values": ([0, -1], [1, 1], 0),
    "One odd value among four flat ones": ([0, 0, 0, 0, -1], [1] * 5, 0),
    "Two equal halves": ([0, 0, 0, -1, -1, -1], [1] * 6, 0),
    "Two ends, and three values between": ([0, -0.5, -0.5, -0.5, -1], [1] * 5, 0),
    "The same, with twice the noise at the ends": (
        [0, -0.5, -0.5, -0.5, -1],
        [1, 0.5, 0.5, 0.5, 1],
        0,
    ),
    "An odd value with four times the noise": ([0, 0, 0, 0, -1], [0.25] * 4 + [1], 0),
    "Two values, one with a tail of bad runs": ([0, -1], [0.33, 1], 1),
    "Two values, one with a tail of good runs": ([0, -1], [0.33, 1], -1),
    "Three values, one with a tail of bad runs": ([0, 0, -1], [0.33, 0.33, 1], 1),
    "An odd value with a tail of bad runs": ([0, 0, 0, 0, -1], [0.33] * 4 + [1], 1),
    "An odd value with a tail of good runs": ([0, 0, 0, 0, -1], [0.33] * 4 + [1], -1),
    "An odd value with a tail of bad runs and five times the noise": (
        [0, 0, 0, 0, -1],
        [0.2] * 4 + [1],
        1,
    ),
    "The same with ten times the noise": ([0, 0, 0, 0, -1], [0.1] * 4 + [1], 1),
}
NOISES = (0.7, 1.0, 1.5)  # In tolerances. False "insensitive" is most common around these.


def draw(
    case: str, noise: float, shape: tuple[int, int], random: np.random.Generator
) -> np.ndarray:
    """Scores by sweep, value and seed. A tail is exponential."""
    means, spreads, skew = CASES[case]
    errors = random.normal(size=(shape[0], len(means), shape[1]))
    if skew:
        errors[:, -1] = skew * (1 - random.exponential(size=shape))
    return np.array(means)[:, None] + noise * np.array(spreads)[:, None] * errors


def watched(scores: np.ndarray) -> tuple[float, float]:
    """How often a reader who looks after every seed ever sees `sensitive`, and `insensitive`."""
    sweeps, values, seeds = scores.shape
    seen = np.zeros((2, sweeps), dtype=bool)
    for count in range(2, seeds + 1):
        gaps = Gaps.among(scores[:, None, :, :count])
        low, high = Comparisons(gaps, alpha_for(values * (values - 1))).bounds()
        seen |= [low > 1, high <= 1]
    return tuple(seen.mean(axis=1))


def stopped(scores: np.ndarray) -> tuple[float, float]:
    """The same, of the verdict at which the service stops."""
    design = plan({"x": list(range(scores.shape[1]))}, 1)
    ends = (settle(design, lambda p, seed, at=at: at[int(p["x"]), seed]) for at in scores)
    verdicts = [contrast_of(results, "x").verdict for results in ends]
    return tuple(verdicts.count(each) / len(scores) for each in ("sensitive", "insensitive"))


def print_errors(sweeps: int) -> None:
    print("Percent wrong: watched (sensitive, insensitive), then stopped (the same)")
    for number, (case, (_, _, skew)) in enumerate(CASES.items()):
        random = np.random.default_rng(number)
        rates = np.max([watched(draw(case, each, (sweeps, 100), random)) for each in NOISES], 0)
        scores = draw(case, NOISES[-1] if skew else NOISES[0], (sweeps // 6, 1001), random)
        rates = [*rates, *stopped(scores)]
        print(f"| {case} | {' | '.join(f'{100 * rate:.1f}' for rate in rates)} |", flush=True)


def print_divergence(sweeps: int) -> None:
    """One of five equal values diverges with some of its seeds."""
    design, random = plan({"x": list(range(5))}, 1), np.random.default_rng(0)
    for rate in (0.5, 0.3, 0.1):

        def outcome(point: Params, _: int, rate: float = rate) -> float | None:
            return None if point["x"] == 4 and random.random() < rate else random.normal(0, 0.4)

        verdicts = Counter(contrast_of(settle(design, outcome), "x").verdict for _ in range(sweeps))
        print(f"Diverging with {rate:.0%} of the seeds: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    replaying = commands.add_parser("replay")
    replaying.add_argument("table", type=Path)
    replaying.add_argument("--metric", default="test_accuracy")
    replaying.add_argument("--tolerance", type=float, required=True)
    replaying.add_argument("--replays", type=int, default=200)
    commands.add_parser("errors").add_argument("--sweeps", type=int, default=3000)
    given = parser.parse_args()
    if given.command == "replay":
        print(replay(given.table, given.metric, given.tolerance, given.replays))
    else:
        print_errors(given.sweeps)
        print_divergence(given.sweeps // 15)
