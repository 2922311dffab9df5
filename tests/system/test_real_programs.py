"""Debian's LAMMPS, hpcc and GROMACS, and the FFT example, give the same results when measured."""

import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, build, execute, launch, launch_pes, measure, parlens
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


def test_lammps_raises_no_alarm(lammps):
    parlens("verify", lammps.path, "--strict")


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
    # A true finding: the latency test sends its token, with tag 102, and enters a broadcast that
    # the token's receiver must leave before it posts the receive.
    parlens("verify", run.path, status=1)
    problems = run.tuples("SELECT DISTINCT kind, name, detail GLOB '* tag 102*' FROM problems")
    assert sorted(problems) == [
        ("possible_deadlock", "MPI_Bcast", 0),
        ("possible_deadlock", "MPI_Send", 1),
    ]


def test_gromacs_with_mpi_and_openmp_gives_the_same_results(tmp_path):
    shutil.copytree(ROOT / "tests" / "inputs" / "water", tmp_path, dirs_exist_ok=True)
    for words in [
        "solvate -cs spc216.gro -box 3.72412 -o conf.gro -p topol.top",
        "grompp -f md.mdp -c conf.gro -p topol.top -o water.tpr",
    ]:
        execute(["timeout", 60, "gmx_mpi", *words.split()], cwd=tmp_path)
    mdrun = "gmx_mpi mdrun -s water.tpr -ntomp 2 -nsteps 100 -reprod -dlb no -npme 0 -pin off"
    job = launch("openmpi", 2, "--bind-to", "none", *mdrun.split(), "-deffnm")
    env = {"OMP_WAIT_POLICY": "passive"}
    execute([*job, "plain"], cwd=tmp_path, env=env)
    run = measure(tmp_path, [*job, "measured"], env=env)

    for ending in ("edr", "gro"):
        plain, measured = (tmp_path / f"{name}.{ending}" for name in ("plain", "measured"))
        assert measured.read_bytes() == plain.read_bytes()
    assert run.notices() == {}
    parlens("verify", run.path, "--strict")
    assert run.value("SELECT workers FROM run") == 4
    # Every thread's forces lie on the path from the main loop, and the kernel is the hottest code.
    kernel = "path GLOB '*do_md;do_force;*;nbnxm_kernel_*'"
    assert run.value(f"SELECT count(DISTINCT 2 * rank + thread) FROM profile WHERE {kernel}") == 4
    hottest = run.value("SELECT name FROM lines GROUP BY name ORDER BY total(self_s) DESC LIMIT 1")
    assert hottest.startswith("nbnxm_kernel_")
    factors = dict(run.tuples("SELECT name, value FROM efficiency"))
    assert factors["parallel"] == pytest.approx(factors["process"] * factors["thread"])
    length = run.value("SELECT wall_s - overhead_s FROM run")
    assert run.value("SELECT total(time_s) FROM critical_path") == pytest.approx(length)


def test_the_fft_example_has_its_gets_named_as_the_cause_of_its_barrier_wait(tmp_path):
    program = build("../../examples/fft.c", compiler="oshcc")
    over_tcp = ["-x", "UCX_TLS=tcp,self", "-x", "UCX_NET_DEVICES=lo", program]
    runs = {}
    for form in ("blocking", "nonblocking"):
        (tmp_path / form).mkdir()
        runs[form] = measure(tmp_path / form, launch_pes(2, *over_tcp, form, 1024, 10))
    assert len({re.search(r"checksum \S+", run.stdout)[0] for run in runs.values()}) == 1

    serialised = "FROM findings WHERE why = 'serialised_transfers'"
    [(name, advice)] = runs["blocking"].tuples(f"SELECT name, advice {serialised}")
    assert name == "transpose"
    assert "shmem_getmem_nbi" in advice
    cause = "SELECT waiter_name FROM causes WHERE name = 'shmem_getmem' ORDER BY direct_s DESC"
    assert runs["blocking"].tuples(cause)[0] == ("shmem_barrier_all",)
    assert runs["nonblocking"].value(f"SELECT count(*) {serialised}") == 0
