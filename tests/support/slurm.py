"""A throwaway Slurm cluster of two nodes, in a network namespace of its own. It needs root."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.deployment import family, until

PROGRAMS = ("ip", "nsenter", "munged", "slurmctld", "slurmd", "sbatch")
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({inside})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=a NodeHostname={host} NodeAddr={inside} Port=7001 CPUs=1
NodeName=b NodeHostname={host} NodeAddr={inside} Port=7002 CPUs=1
PartitionName=usual Nodes=a,b Default=YES PriorityTier=1
PartitionName=urgent Nodes=a,b PriorityTier=2 PreemptMode=OFF
"""


def can_start():
    return os.geteuid() == 0 and all(map(shutil.which, PROGRAMS))


class Slurm(contextlib.ExitStack):
    """Its nodes reach this machine at `outside`, and not by the loopback address."""

    def start(self):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="tsgd-slurm-"))
        self.callback(shutil.rmtree, folder)
        name, network = f"slurm{secrets.token_hex(3)}", f"198.18.{secrets.randbelow(256)}"
        self.outside, inside = f"{network}.1", f"{network}.2"
        self.prefix = ["nsenter", f"--net=/run/netns/{name}"]
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "no_proxy": "*"}
        self.callback(subprocess.run, ["ip", "netns", "delete", name])
        for command in (
            f"netns add {name}",
            f"link add {name} type veth peer name inner netns {name}",
            f"address add {self.outside}/30 dev {name}",
            f"link set {name} up",
            f"-n {name} address add {inside}/30 dev inner",
            f"-n {name} link set inner up",
            f"-n {name} link set lo up",
        ):
            subprocess.run(["ip", *command.split()], check=True)
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(**locals()))
        # It uses no cgroup, but would ask systemd for one under version 2.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "key").write_bytes(secrets.token_bytes(128))
        (folder / "key").chmod(0o600)
        files = {
            "key-file": "key",
            "socket": "munge.socket",
            "pid-file": "pid",
            "seed-file": "seed",
        }
        self._start(
            "munged", "--foreground", "--force", *(f"--{k}={folder / v}" for k, v in files.items())
        )
        until((folder / "munge.socket").exists)
        self._start("slurmctld", "-D")
        for node in "ab":
            (folder / f"spool-{node}").mkdir()
            self._start("slurmd", "-D", "-N", node)
        self.callback(self._clear)
        until(lambda: self.run("sinfo", "--noheader", "--format=%T").split() == ["idle"], 30)

    def run(self, *command):
        options = {"env": os.environ | self.env, "cwd": self.folder, "text": True}
        return subprocess.run([*self.prefix, *command], stdout=subprocess.PIPE, **options).stdout

    def jobs(self, state="RUNNING"):
        """The node of each of the workers' jobs."""
        listed = self.run(
            "squeue", "-hr", "--name=tsgd-sweep", f"--states={state}", "--format=%i|%N"
        )
        return dict(line.split("|") for line in listed.split())

    def _start(self, *command):
        process = subprocess.Popen([*self.prefix, *command], env=os.environ | self.env)
        self.callback(process.wait)
        self.callback(lambda: [member.kill() for member in family(process)])

    def _clear(self):
        self.run("scancel", "--user=root")
        until(lambda: not self.run("squeue", "--noheader"), 40)
