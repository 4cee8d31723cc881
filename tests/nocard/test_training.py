"""Runs on_card.py's tests in a process that has the CUDA stand-in, since it must be preloaded."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import nocard

pytestmark = pytest.mark.slow

TESTS = Path(__file__).with_name("on_card.py")


@pytest.mark.parametrize("chosen", ["not inductor", "inductor"])
def test_the_training_path_on_the_stand_in(tmp_path, chosen):
    command = [sys.executable, "-m", "pytest", TESTS, "-k", chosen, "--confcutdir", TESTS.parent]
    command += ["-p", "no:cacheprovider", "--basetemp", tmp_path / "tests", "--timeout", "200"]
    env = os.environ | nocard.environment(tmp_path / "machine")
    assert subprocess.run(command, env=env, timeout=280).returncode == 0
