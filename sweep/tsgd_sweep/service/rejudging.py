"""Changes the stored values of a sweep's runs and trials, after its metric has changed."""

import statistics
from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.planning.spec import Judgement
from tsgd_sweep.service.lifecycle import history_of, resync
from tsgd_sweep.service.store.tables import RunRow, SweepRow, TrialRow


def judge_again(session: Session, sweep: SweepRow, known: Mapping[int, Judgement]) -> None:
    """Refuses a metric by which a complete run would lose its result. The records of the runs that
    are `known` need not be read. The caller has locked all the runs, and removed the spare ones."""
    spec, mine = sweep.spec, (RunRow.sweep_id == sweep.id) & (RunRow.state == "complete")
    runs, by_trial = [], defaultdict[int, list[float]](list)
    for run_id, trial_id in session.execute(select(RunRow.id, RunRow.trial_id).where(mine)).all():
        judged = known.get(run_id) or spec.judge(history_of(session, run_id), spec.metric)
        if judged is None or judged.value is None:
            problem = f"run {run_id} has no finite {spec.metric.name}, so it cannot be stored."
            raise InvalidInput("metric", f"{problem} Ask for it with ?metric= or show --metric.")
        runs.append({"id": run_id, **judged._asdict()})
        by_trial[trial_id].append(judged.value)
    complete = select(TrialRow.id).where(
        TrialRow.sweep_id == sweep.id, TrialRow.state == "complete"
    )
    trials = [{"id": i, "value": statistics.mean(by_trial[i])} for i in session.scalars(complete)]
    for table, rows in ((RunRow, runs), (TrialRow, trials)):
        if rows:
            session.execute(update(table), rows)
    resync(session, sweep)
