"""The stand-in's own promises, on which the tests of workers rely."""

import os
import subprocess
import sys

import pytest

from tests.support import nocard

pytestmark = pytest.mark.slow

# It forks after importing torch, as a worker's fork server does.
PROGRAM = """
import os, sys, torch
from tests.support import nocard

def attempt(work):
    try:
        return work()
    except RuntimeError as error:
        return str(error).splitlines()[0].removeprefix("CUDA error: ")

def convolve():
    return tuple(torch.nn.Conv2d(1, 2, 3).cuda()(torch.ones(1, 1, 5, 5, device="cuda")).shape)

def lose():
    convolve()
    nocard.card(os.environ["NOCARD_FOLDER"], 0).lost = True
    return convolve()

for visible, work in ("0", convolve), ("1", convolve), ("2", convolve), ("0", lose):
    if os.fork() == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible
        print(attempt(work), flush=True)
        os._exit(0)
    os.wait()
print(torch.cuda.device_count(), flush=True)
"""


def test_each_card_behaves_as_configured_in_a_forked_process(tmp_path):
    cards = nocard.Card(), nocard.Card(capability=6.1), nocard.Card(full=True)
    env = os.environ | nocard.environment(tmp_path, *cards)
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=env, text=True)
    assert output.splitlines() == [
        "(1, 2, 3, 3)",
        "no kernel image is available for execution on the device",
        "out of memory",
        "unspecified launch failure",
        "2",
    ]
    used = nocard.usage(tmp_path, 0).values()
    assert [(each.memory, each.launches) for each in used] == [(0, 3)] * 2
