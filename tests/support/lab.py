"""A service and workers whose plugins a test writes and edits."""

import textwrap

from tests.support.deployment import Deployment, until

HEAD = """\
import os, sys, time
from pathlib import Path
from tsgd_sweep import model, workload
loss = workload(metric="loss", goal="minimize")
"""


class Lab(Deployment):
    def save(self, name, text, head=""):
        (path := self.folder / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(head + textwrap.dedent(text))
        return path

    def save_plugin(self, name, text):
        return self.save(name, text, HEAD)

    def join(self, *plugins, slots=1, home="worker-home", **env):
        """Start a worker with only these plugins, and wait until it has registered."""
        options = [f"--plugin={self.folder / 'code' / name}" for name in plugins]
        command = ["worker", f"--slots={slots}", "--threads=1", *options]
        worker = self.start(*command, env=env, home=self.folder / home, database_url="")
        until(lambda: any(w.name.endswith(f":{worker.pid}") for w in self.client.workers()))
        return worker

    def queue(self, workload, parameters=(), *overrides, **keys):
        sweep = {"workload": workload, "parameters": dict(parameters), **keys}
        return self.client.submit(sweep, overrides)

    def sweep(self, *arguments, **keys):
        return self.finish(self.queue(*arguments, **keys).id)

    def values(self, sweep):
        runs = self.finish(sweep.id).records()
        assert [run.state for run in runs] == ["complete"] * len(runs), [run.error for run in runs]
        return [run.value for run in runs]
