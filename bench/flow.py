"""libparlens-flow beside plain MPI on four applications, and beside StarPU on empty calls."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from flow_inputs import write_image, write_laplacian, write_proteins
from harness import ROOT, Bench, Figure, Ratio, Word, figure

TARGETS = {"sequences": 1.05, "convolution": 1.05, "gauss": 1.10, "sparse": 1.15}
CHAIN = 300_000


def flags_of(bench: Bench, package: str) -> list[str]:
    path = f"PKG_CONFIG_PATH={bench.parlens.parents[1] / 'lib' / 'pkgconfig'}"
    return bench.run("env", path, "pkg-config", "--cflags", "--libs", package).split()


def build(bench: Bench, name: str, version: str) -> Path:
    program = bench.scratch / f"{name}-{version}"
    source = ROOT / "examples" / "flow" / name / f"{version}.c"
    flags = flags_of(bench, "parlens-flow") if version == "flow" else []
    compiler = "mpicc.openmpi" if version == "mpi" else "gcc"
    bench.run(compiler, "-O3", source, "-o", program, *flags, "-lm")
    return program


def application(bench: Bench, name: str, *arguments: Word) -> Iterator[Figure]:
    """Whole jobs, from the launcher's start to its end. The two take turns at going first."""
    programs = {version: build(bench, name, version) for version in ("serial", "mpi", "flow")}
    ratios = []
    speedups = []
    for pair in range(2 * bench.rounds + 1):
        order = ["mpi", "flow"] if pair % 2 else ["flow", "mpi"]
        times = {
            version: bench.seconds(*bench.job("plain", 2, programs[version], *arguments))
            for version in order
        }
        ratios.append(times["flow"] / times["mpi"])
        if pair % 5 == 0:
            speedups.append(bench.seconds(programs["serial"], *arguments) / times["flow"])
    yield Ratio.of(figure(name, ratios, TARGETS[name]))
    print(f"  speed-up over the serial version: {statistics.median(speedups):.2f}", flush=True)


def empty_calls(bench: Bench) -> Iterator[Figure]:
    """StarPU's figure is the best of its default, and of one worker beside the submitter."""
    source = ROOT / "bench" / "chain.c"
    bench.run("gcc", "-O2", source, "-o", "ours", *flags_of(bench, "parlens-flow"))
    bench.run("gcc", "-O2", "-DSTARPU", source, "-o", "theirs", *flags_of(bench, "starpu-1.3"))
    peer = ["env", f"STARPU_HOME={bench.scratch}", "STARPU_SILENT=1"]
    workers = {os.cpu_count() or 1, 1}
    ours = []
    theirs = []
    for _ in range(bench.rounds):
        ours.append(float(bench.run("./ours", CHAIN)))
        theirs.append(
            min(float(bench.run(*peer, f"STARPU_NCPU={n}", "./theirs", CHAIN)) for n in workers)
        )
    yield Ratio.of(figure("empty call", [a / b for a, b in zip(ours, theirs)], 0.5))
    print(f"  {statistics.median(ours):.0f} ns, and in StarPU {statistics.median(theirs):.0f} ns")


def bench_flow(bench: Bench) -> Iterator[Figure]:
    print("Our time / plain MPI's on 2 ranks; for an empty call, / StarPU's.", flush=True)
    yield from application(bench, "sequences", *write_proteins(bench.scratch, 9633, 400))
    yield from application(bench, "convolution", write_image(bench.scratch, 2048, 2048), "out", 30)
    yield from application(bench, "gauss", 2500)
    yield from application(bench, "sparse", write_laplacian(bench.scratch, 600))
    yield from empty_calls(bench)
