"""Things that a user's machine may lack, but CI may not."""

import os
from pathlib import Path

import pytest


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def real_data(name):
    path = Path(os.environ.get("TSGD_TEST_DATA", "nowhere"), name)
    if "TSGD_TEST_DATA" not in os.environ:  # They are not in the repository, so GitHub lacks them.
        pytest.skip("needs TSGD_TEST_DATA")
    need(path.exists(), f"{name} in the folder that TSGD_TEST_DATA names")
    return path
