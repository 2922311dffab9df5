"""`mpirun parlens analyze` shares the reading, and gives the tables of one process."""

import re

import pytest
from harness import PARLENS, each_mpi, execute, launch, measure

MELT = "/usr/share/lammps/examples/melt/in.melt"
TABLES = [
    "run",
    "notices",
    "environment",
    "threads",
    "profile",
    "lines",
    "traffic",
    "waits",
    "causes",
    "critical_path",
    "slack",
    "efficiency",
    "account",
    "findings",
]
# The MPIs leak.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def melt(tmp_path_factory):
    command = launch("openmpi", 4, "lmp", "-in", MELT, "-log", "none")
    run = measure(tmp_path_factory.mktemp("melt"), command)
    return run, tables_of(run)


def tables_of(run):
    return [run.rows(f"SELECT * FROM {table}") for table in TABLES]


@each_mpi
@pytest.mark.parametrize("processes", [2, 3, 5])
def test_the_tables_are_the_same(melt, mpi, processes):
    run, alone = melt
    (run.path / "tables.sqlite").unlink(missing_ok=True)
    result = execute(launch(mpi, processes, PARLENS, "analyze", run.path), env=ENVIRONMENT)
    assert "alone" not in result.stderr
    assert (run.path / "tables.sqlite").exists()
    assert tables_of(run) == alone


def test_each_process_reads_only_its_share(melt, tmp_path):
    run, _ = melt
    script = f'exec strace -f -e trace=openat -o {tmp_path}/$PMI_RANK "$@"'
    execute(
        launch("mpich", 2, "sh", "-c", script, "sh", PARLENS, "analyze", run.path), env=ENVIRONMENT
    )
    opened = [set(re.findall(r'processes/(\S+)\.log"', (tmp_path / n).read_text())) for n in "01"]
    assert opened[0] and opened[1] and not opened[0] & opened[1]
    assert len(opened[0] | opened[1]) == len(list(run.path.glob("processes/*.log")))


@each_mpi
def test_an_error_is_told_once(tmp_path, mpi):
    command = launch(mpi, 3, PARLENS, "analyze", tmp_path / "absent")
    result = execute(command, env=ENVIRONMENT, status=2)
    assert result.stderr.count("absent") == 1
