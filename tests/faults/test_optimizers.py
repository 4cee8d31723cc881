"""A plugin's optimizer in real processes, beside a model from another plugin."""

import pytest

from tests.support.deployment import until
from tests.support.lab import Lab

MODEL = """
import shared

@model
def linear(shape, classes):
    import torch, late_for_model
    shared.SEEN.append(late_for_model.NUMBER)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, classes))
"""
# Its rate is the sum of a number from each place that code can come from, over 10,000.
OPTIMIZER = """
import shared, torch
from tsgd_sweep import optimizer

@optimizer
class Slow(torch.optim.SGD):
    def __init__(self, params, held: bool = False):
        import late_for_optimizer
        number = {number} + late_for_optimizer.NUMBER + sum(shared.SEEN[:1])
        super().__init__(params, lr=number / 1e4, momentum=0.9)
        self.held = held

    def step(self):
        if self.held and not Path("released").exists():
            time.sleep(0.1)
        super().step()
"""
SMALL = {"dataset": "digits", "batch_size": 256, "epochs": 200, "precision": "fp32"}


def edit(lab, number):
    lab.save_plugin("models.py", MODEL)
    lab.save_plugin("steps.py", OPTIMIZER.format(number=number))
    lab.save("shared.py", "SEEN = []")
    lab.save("late_for_optimizer.py", f"NUMBER = {10 * number}")
    lab.save("late_for_model.py", f"NUMBER = {100 * number}")


@pytest.mark.slow
def test_a_run_of_two_plugins_keeps_both_versions_through_an_edit_and_a_pause(tmp_path):
    with Lab(tmp_path) as lab:
        edit(lab, 1)
        lab.serve()
        lab.join("models.py", "steps.py")
        both = SMALL | {"model": "linear", "optimizer": "slow"}
        sweep = lab.queue("image", both | {"held": [True, False]})
        until(lambda: lab.history(1))
        sweep.pause()
        until(lambda: sweep.records()[0].state == "queued")
        assert lab.resumes_after(1) > 0
        edit(lab, 2)
        edited = lab.sweep("image", both | {"epochs": 1})
        lab.release()
        resumed, undisturbed = lab.finish(sweep.resume().id).records()

        assert lab.history(resumed.id) == lab.history(undisturbed.id)
        rates = [lab.history(run.id)[-1]["rate"] for run in (resumed, *edited.records())]
        assert rates == [0.0111, 0.0222]
        assert resumed.details["code"] == ", ".join(f"{c.file} {c.hash}" for c in sweep.code)
        assert [code.file for code in sweep.code] == ["models.py", "steps.py"]
