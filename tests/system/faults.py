"""What the tests of faults and of the command line share."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import PARLENS, TIMEOUT, Run, build, finish, start

FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")

# Open MPI otherwise waits for a second between the signals that end a failed job.
PROMPT_END = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}

each_storage = pytest.mark.parametrize("storage", ["local", "network"])


def program(source, mpi=None, *flags):
    return build(f"faults/{source}", mpi, FLAGS + flags)


def calls(run, name):
    """The number of calls of an operation, by rank."""
    return dict(
        run.tuples(f"SELECT rank, sum(calls) FROM profile WHERE name = '{name}' GROUP BY 1")
    )


def time_in(run, name):
    """As measured: at a high rate, samples may take most of the time that a program waits out."""
    return run.value(f"SELECT total(raw_s) FROM profile WHERE name = '{name}'")


def notices(run):
    """Without the one that a single sample in code with no unwind tables may cause."""
    return {name: n for name, n in run.notices().items() if name != "incomplete_call_paths"}


def await_truth(condition, what):
    deadline = time.monotonic() + TIMEOUT / 2
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def status_of(pid):
    """The fields of /proc/PID/stat after the name: state, parent, group and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return ["X", "0"]


def await_end(pids):
    await_truth(lambda: all(status_of(pid)[0] in "ZX" for pid in pids), f"the end of {pids}")


def kill(pids, number=signal.SIGKILL):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Job:
    """A `parlens run` in the background, whose ranks have all announced themselves."""

    def __init__(self, directory, command, ranks, *flags, env=None):
        self.directory = directory
        self.run = Run(directory / "run.parlens")
        self.process = start(
            [PARLENS, "run", "-o", self.run.path, *flags, "--", *command],
            env={**PROMPT_END, **(env or {})},
            cwd=directory,
        )
        self.announcements = [directory / f"ready-{rank}" for rank in range(ranks)]

    def __enter__(self):
        def ready():
            assert self.process.poll() is None, self.process.communicate()
            return all(path.exists() for path in self.announcements)

        await_truth(ready, "the ranks")
        self.ranks = [int(path.read_text()) for path in self.announcements]
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            kill([*self.descendants(), self.process.pid])
            self.process.wait()

    def descendants(self):
        """With the keepers, since `parlens run` adopts them."""
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        parents = {pid: int(status_of(pid)[1]) for pid in pids}
        found = [self.process.pid]
        for parent in found:
            found += [pid for pid in pids if parents[pid] == parent]
        return found[1:]

    def keepers(self):
        def is_keeper(pid):
            with contextlib.suppress(OSError):
                return Path(os.readlink(f"/proc/{pid}/exe")).name == "parlens-keeper"

        return [pid for pid in self.descendants() if is_keeper(pid)]

    def go(self):
        (self.directory / "go").touch()

    def finish(self):
        result = finish(self.process)
        return Run(self.run.path, result.stdout, result.stderr, result.returncode)


def in_mount_namespace(script, *arguments):
    """The words that run a shell script whose mounts nobody else sees."""
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this system does not let `unshare -rm` mount a tmpfs")
    return ["unshare", "-rm", "sh", "-ec", script, "sh", *arguments]
