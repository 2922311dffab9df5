"""Two hosts on this machine, made of namespaces that reach only each other."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import execute, start

ADDRESSES = {"near": "10.0.0.1", "far": "10.0.0.2"}
SKEW_S = 500
# MPI libraries look for network devices in /sys, and pass over those that are not running yet.
OWN_DEVICES = "mount -t sysfs sysfs /sys"
AWAIT_LINK = "until ip link show eth0 | grep -q 'state UP'; do sleep 0.05; done"

# Stands in for ssh, and like it passes on no variable. The far host's monotonic clock is ahead.
REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
[ "$1" = far ] || exit 255
shift
exec {enter} unshare --time --monotonic {skew} --fork env -i PATH="$PATH" HOME="$HOME" sh -c "$*"
"""


@dataclass
class Hosts:
    enter_near: list
    remote_shell: Path

    def launcher(self, mpi):
        """The words that start a rank on each host, from the near one."""
        if mpi == "mpich":
            words = f"-launcher rsh -launcher-exec {self.remote_shell} -hosts near,far"
            words += " -genv UCX_TLS tcp,self"
        else:
            words = f"--mca plm_rsh_agent {self.remote_shell} --host near,far --bind-to none"
            words += " --mca btl tcp,self --mca rtc ^hwloc"
        return ["timeout", "-k", "5", "60", f"mpirun.{mpi}", *words.split(), "-n", "2"]


def enter(holder, directory):
    return [
        "nsenter",
        "--target",
        str(holder.pid),
        "--net",
        "--uts",
        "--mount",
        f"--wd={directory}",
    ]


@contextlib.contextmanager
def two_hosts(directory):
    """Each host lasts until its holding process sees the end of its input."""
    unshare = ["unshare", "--net", "--uts", "--mount"]
    trial = execute(
        [*unshare, "--time", "sh", "-c", f"{OWN_DEVICES} && ip link add type veth"], status=None
    )
    if trial.returncode:
        pytest.skip(f"namespaces cannot be made here: {trial.stderr.strip()}")
    names = directory / "hosts"
    names.write_text("127.0.0.1 localhost\n" + "".join(f"{a} {n}\n" for n, a in ADDRESSES.items()))
    with contextlib.ExitStack() as stack:
        holders = {}
        for name in ADDRESSES:
            script = (
                f"hostname {name}; mount --bind {names} /etc/hosts; {OWN_DEVICES}; echo ready; cat"
            )
            holders[name] = stack.enter_context(
                start([*unshare, "sh", "-ec", script], stdin=subprocess.PIPE)
            )
            assert holders[name].stdout.readline() == "ready\n"
        near, far = (enter(holder, directory) for holder in holders.values())
        link = f"ip link add eth0 type veth peer name eth0 netns {holders['far'].pid}"
        execute([*near, *link.split()])
        for host, address in zip((near, far), ADDRESSES.values()):
            script = f"ip address add {address}/24 dev eth0; ip link set eth0 up; ip link set lo up"
            execute([*host, "sh", "-ec", script])
        for host in (near, far):
            execute([*host, "sh", "-c", AWAIT_LINK])
        shell = directory / "remote-shell"
        shell.write_text(REMOTE_SHELL.format(enter=" ".join(far), skew=SKEW_S))
        os.chmod(shell, 0o755)
        yield Hosts(near, shell)
