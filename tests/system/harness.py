"""Builds test programs, runs them under Parlens, and reads the results."""

import functools
import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.pop("PARLENS_BUILD", ROOT / "build"))
PARLENS = BUILD / "bin" / "parlens"
RECORDER = BUILD / "lib" / "parlens" / "libparlens-record.so"
TIMEOUT = 90

# What Open MPI needs in order to run as root, and on fewer cores than ranks. Looking for fabrics
# and devices would take most of a short job's time.
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_pml="^cm,ucx",
    HWLOC_COMPONENTS="-pci,-linuxio",
)

each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])


def start(command, env=None, **options):
    """Starts a command in a session of its own, with `env` added to the environment."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        text=True,
        errors="replace",
        start_new_session=True,
        **{**streams, **options},
    )


def finish(process, text=None):
    """Waits for what `start` started. One that overruns is ended, and fails the test."""
    try:
        out, err = process.communicate(text, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)
        pytest.fail(f"{process.args} did not end within {TIMEOUT} s")
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def execute(command, status=0, **options):
    """Runs a command to its end, and checks its status unless that is None."""
    result = finish(start(command, **options))
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def parlens(*words, **options):
    return execute([PARLENS, *words], **options)


def require_perf():
    if "\nsampling,ok," not in parlens("doctor", "--format", "csv").stdout:
        pytest.skip("perf events are forbidden here")


@functools.cache
def build(source, mpi=None, flags=("-O2", "-g"), compiler=None, probed=False):
    """Compiles a file of tests/programs, once for each set of arguments, and returns the result."""
    language = {".c": 0, ".cpp": 1, ".f": 2, ".f90": 2}[Path(source).suffix]
    if mpi:
        compiler = ("mpicc", "mpicxx", "mpifort")[language] + "." + mpi
    compiler = compiler or ("gcc", "g++", "gfortran")[language]
    directory = BUILD / "test-programs" / ("probed" * probed)
    directory /= "".join([compiler, *flags]).replace("/", "_")[-200:]
    directory /= Path(source).parent.name
    directory.mkdir(parents=True, exist_ok=True)
    output = directory / Path(source).stem
    words = [compiler, PROGRAMS / source, "-o", output, *flags, "-pthread", "-lm"]
    execute([PARLENS, "cc", "--functions", "--"] * probed + words, cwd=directory)
    return output


def launch(mpi, ranks, *command):
    """The words that start an MPI job, which cannot outlast the test."""
    return ["timeout", "-k", "5", TIMEOUT - 10, f"mpirun.{mpi}", "-n", ranks, *command]


def launch_pes(count, *command):
    """The same for OpenSHMEM. With the rdma component, Debian's programs crash at their exit."""
    limit = ["timeout", "-k", "5", TIMEOUT - 10]
    return [*limit, "oshrun", "--mca", "osc", "^rdma", "-n", count, *command]


def line_of(source, mark):
    """The number of the one line of a test program that ends in a comment with "@mark"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    found = [n for n, line in enumerate(lines, 1) if f"@{mark}" in line.split()]
    assert len(found) == 1, f"{source} has {len(found)} lines marked @{mark}"
    return found[0]


@dataclass
class Run:
    path: Path
    stdout: str = ""
    stderr: str = ""
    status: int = 0

    def rows(self, sql):
        return json.loads(parlens("query", self.path, sql, "--format", "json").stdout)

    def tuples(self, sql):
        return [tuple(row.values()) for row in self.rows(sql)]

    def value(self, sql):
        [(value,)] = self.tuples(sql)
        return value

    def notices(self):
        """Counts by name, but for the one that depends on how busy the machine is."""
        return dict(self.tuples("SELECT name, count FROM notices WHERE name != 'shared_cores'"))

    def report(self, *words):
        return parlens("report", self.path, *words).stdout


def measure(directory, command, *flags, **options):
    """Runs `parlens run` in `directory`, which gets the run."""
    path = directory / "run.parlens"
    result = parlens("run", "-o", path, *flags, "--", *command, cwd=directory, **options)
    return Run(path, result.stdout, result.stderr, result.returncode)
