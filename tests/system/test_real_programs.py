"""Debian's LAMMPS and hpcc give the same results when measured."""

import re
from pathlib import Path

import pytest
from harness import execute, launch, measure
from mpi_jobs import traffic

MELT = ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
# Each rank writes what it sent to monitor.RANK.prof.
MONITOR = {
    "OMPI_MCA_pml_monitoring_enable": "2",
    "OMPI_MCA_pml_monitoring_enable_output": "3",
    "OMPI_MCA_pml_monitoring_filename": "monitor",
}


@pytest.fixture(scope="module")
def lammps(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("lammps"), launch("openmpi", 4, *MELT))


@pytest.fixture(scope="module")
def unmeasured_lammps(tmp_path_factory):
    """Its output, and what Open MPI's monitor wrote."""
    directory = tmp_path_factory.mktemp("unmeasured")
    output = execute(launch("openmpi", 4, *MELT), cwd=directory, env=MONITOR).stdout
    return output, "".join(path.read_text() for path in directory.glob("monitor.*.prof"))


def thermodynamics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.M | re.S)[0]


def test_lammps_gives_the_same_results(lammps, unmeasured_lammps):
    assert thermodynamics(lammps.stdout) == thermodynamics(unmeasured_lammps[0])
    assert lammps.notices() == {}
    assert (
        lammps.value(
            "SELECT count(DISTINCT rank) FROM profile WHERE name GLOB '*PairLJCut::compute'"
        )
        == 4
    )


def test_lammps_traffic_equals_what_open_mpi_counts(lammps, unmeasured_lammps):
    rows = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", unmeasured_lammps[1], re.M)
    counted = {(int(a), int(b)): (int(messages), int(size)) for a, b, size, messages in rows}
    assert len(counted) >= 8
    assert traffic(lammps) == counted


def hpcc_results(directory):
    """The lines of the summary that do not depend on speed or on a seed from the clock."""
    text = (directory / "hpccoutf.txt").read_text()
    names = r"Success|HPL_(?:N|[RABX]norm.)|PTRANS_residual|MPIRandomAccess\w*_Errors|MPIFFT_N"
    return dict(re.findall(rf"^({names})=(.*)", text, re.M))


def test_hpcc_gives_the_same_results(tmp_path):
    small = (
        HPCC_INPUT.read_text()
        .replace("1000         Ns", "200 Ns")
        .replace("2            Ps", "1 Ps")
    )
    plain, measured = tmp_path / "plain", tmp_path / "measured"
    for directory in (plain, measured):
        directory.mkdir()
        (directory / "hpccinf.txt").write_text(small)
    env = {"OMPI_MCA_mpi_yield_when_idle": "1", "OPENBLAS_NUM_THREADS": "1"}
    execute(launch("openmpi", 2, "hpcc"), cwd=plain, env=env)
    run = measure(measured, launch("openmpi", 2, "hpcc"), env=env)
    assert hpcc_results(measured) == hpcc_results(plain)
    assert hpcc_results(measured)["Success"] == "1"
    assert set(traffic(run)) >= {(0, 1), (1, 0)}
    assert run.notices() == {}
