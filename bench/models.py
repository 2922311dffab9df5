"""What measuring costs in the models other than two-sided MPI, and on programs that use them."""

import re
import shutil
from collections.abc import Iterator

from harness import ROOT, Bench, Figure, Word, figure
from planted import BOUND, CROWDED, OSHRUN, UPC_CC

ONE_PE = ("oshrun", "--mca", "osc", "^rdma", "-n", "1")
OVER_TCP = ("-x", "UCX_TLS=tcp,self", "-x", "UCX_NET_DEVICES=lo")
SOLVATE = "gmx_mpi solvate -cs spc216.gro -box 3.72412 -o conf.gro -p topol.top"
GROMPP = "gmx_mpi grompp -f md.mdp -c conf.gro -p topol.top -o water.tpr"
MDRUN = "gmx_mpi -nobackup mdrun -s water.tpr -nsteps 1500 -dlb no -notunepme -npme 0"
OPENMP_LOOPS = {
    "region": "region of two threads",
    "barrier": "barrier",
    "task": "task and taskwait",
    "critical": "free critical section",
}
# The compiler, the words that start the program, and its loops.
MODELS: dict[str, tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]] = {
    "OpenSHMEM": (("oshcc", "-DMODEL_SHMEM"), ONE_PE, {"put": "put", "get": "get"}),
    "one-sided MPI": (
        ("mpicc.openmpi", "-DMODEL_WINDOWS"),
        ("mpirun.openmpi", "-n", "1"),
        {"put": "put", "lock": "lock and unlock"},
    ),
    "UPC driver": ((*UPC_CC, "-DMODEL_UPC"), ("env", "UPC_THREADS=1"), {"put": "put"}),
    "libgomp": (("gcc", "-fopenmp"), BOUND, OPENMP_LOOPS),
    "libomp": (("clang", "-fopenmp"), BOUND, OPENMP_LOOPS),
    "pthreads": (("gcc", "-pthread"), (), {"mutex": "free lock and unlock", "barrier": "barrier"}),
}


def bench_operations(bench: Bench) -> Iterator[Figure]:
    def passes(tool: str, *command: Word) -> tuple[float, float]:
        text = bench.run(*bench.command(tool, *command))
        each, clock = map(float, re.findall(r"pass (\S+) clock (\S+)", text)[0])
        return each, clock

    for model, (compiler, launcher, loops) in MODELS.items():
        program = bench.compile(ROOT / "bench" / "operations.c", compiler)
        for loop, title in loops.items():
            bare, added, ratios = [], [], []
            for _ in range(bench.rounds):
                bare.append(passes("plain", *launcher, program, loop)[0])
                each, clock = passes("parlens", *launcher, program, loop)
                added.append(each - bare[-1])
                ratios.append(added[-1] / clock)
            yield figure(f"{model}, {title}: unmeasured, ns", bare)
            yield figure(f"{model}, {title}: parlens adds, ns", added)
            yield figure(f"{model}, {title}: / two clock reads", ratios)


def bench_gromacs(bench: Bench) -> Iterator[Figure]:
    """A box of water with PME. Two ranks of two threads share this machine's cores."""
    shutil.copytree(ROOT / "tests" / "inputs" / "water", bench.scratch, dirs_exist_ok=True)
    for words in (SOLVATE, GROMPP):
        bench.run(*words.split())
    for title, launcher, threads, pinning in [
        ("2 ranks of 1 thread", ("mpirun.openmpi", "-n", "2"), "1", "off"),
        ("1 rank of 2 threads", ("mpirun.openmpi", "-n", "1", "--bind-to", "none"), "2", "on"),
        ("2 ranks of 2 threads", CROWDED, "2", "off"),
    ]:
        job = [*launcher, *MDRUN.split(), "-ntomp", threads, "-pin", pinning]
        yield from bench.slowdown(f"GROMACS, {title}", 3 * bench.rounds, 1.01, *job)


def bench_fft(bench: Bench) -> Iterator[Figure]:
    """The cost of measuring it, and what its non-blocking form gains where gets use a network."""
    program = bench.compile(ROOT / "examples" / "fft.c", ("oshcc",))
    yield from bench.slowdown("FFT", 6 * bench.rounds, 1.02, *OSHRUN, program, "blocking")

    def job(tool: str, form: str) -> list[Word]:
        return bench.command(tool, *OSHRUN, *OVER_TCP, program, form)

    predicted, real = [], []
    share = "SELECT total(gain_s / wall_s) FROM findings, run WHERE why = 'serialised_transfers'"
    for _ in range(3 * bench.rounds):
        after = bench.seconds(*job("plain", "nonblocking"))
        real.append(100 * (1 - after / bench.seconds(*job("plain", "blocking"))))
        bench.run(*job("parlens", "blocking"))
        predicted.append(100 * bench.query(share))
    yield figure("FFT over TCP: predicted gain, % of the run", predicted)
    yield figure("FFT over TCP: gain of the non-blocking form, % of the run", real)
