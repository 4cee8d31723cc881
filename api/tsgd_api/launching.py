"""The command and the environment with which a worker is started, here or on a cluster."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tsgd_sweep.settings import PREFIX


def worker_command(plugins: Sequence[Path], *options: str) -> list[str]:
    # -P: a user's files in the working folder must not shadow modules.
    command = [sys.executable, "-P", "-m", "tsgd_api", "worker", *options]
    return command + [f"--plugin={plugin}" for plugin in plugins]


def worker_environment(url: str, token: str | None) -> dict[str, str]:
    """The token goes into the environment, because other users can read a command line."""
    env = os.environ | {f"{PREFIX}URL": url, f"{PREFIX}TOKEN": token or ""}
    for secret in (f"{PREFIX}DATABASE_URL", "PGPASSWORD"):
        env.pop(secret, None)
    return env
