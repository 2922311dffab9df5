"""How time and memory grow with ranks, calls, call paths and threads."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from costs import MELT, write_melt
from harness import ROOT, Bench, Figure, Word, figure

# Fewer than there are ranks or threads in any run here.
FEW_DESCRIPTORS = ("prlimit", "--nofile=48", "--")
GROWTH = 12


def analyse(bench: Bench, run: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    usage = bench.scratch / "usage"
    start = time.perf_counter()
    timed: list[Word] = ["/usr/bin/time", "-f", "%M", "-o", usage, *FEW_DESCRIPTORS]
    bench.run(*timed, bench.parlens, "analyze", run)
    return time.perf_counter() - start, int(usage.read_text()) * 1024 / 1e6


def analyse_both(
    bench: Bench, titles: tuple[str, str], make: Callable[[int], object], rounds: int
) -> Iterator[Figure]:
    """`make` leaves a run in `bench.output`: of size 1, and then of size 10."""
    runs = [bench.scratch / "small", bench.scratch / "large"]
    for title, run, size in zip(titles, runs, (1, 10)):
        make(size)
        yield figure(f"{title}: the run, MB", [bench.output_bytes() / 1e6])
        bench.output.rename(run)
    tries = [[analyse(bench, run) for run in runs] for _ in range(rounds)]
    for title, run, results in zip(titles, runs, zip(*tries)):
        yield figure(f"{title}: analyze, s", [seconds for seconds, _ in results])
        yield figure(f"{title}: its peak memory, MB", [peak for _, peak in results])
        run.rename(bench.output)
        require_no_gaps(bench)
        shutil.rmtree(bench.output)
    ratios = [large[0] / small[0] for small, large in tries]
    yield figure(f"{titles[1]}: analyze, over a tenth of the input", ratios, GROWTH)


def require_no_gaps(bench: Bench) -> None:
    gaps = "name GLOB 'unm*' OR name IN ('dropped_events', 'missing_ranks')"
    if bench.query(f"SELECT count(*) FROM notices WHERE {gaps}"):
        sys.exit("the run has gaps, so the figure would mean nothing")


def write_stencil(bench: Bench, ranks: int, steps: int) -> None:
    bench.run(bench.parlens.parents[1] / "tests" / "write-stencil", bench.output, ranks, steps)


def bench_many_ranks(bench: Bench) -> Iterator[Figure]:
    """The real ranks all share this machine's cores."""
    write_melt(bench, 250)
    job: list[Word] = ["mpirun.openmpi", "--oversubscribe", "-n", 64, *MELT]
    yield from bench.slowdown("LAMMPS on 64 ranks", 3, None, *job)
    require_no_gaps(bench)
    yield figure("LAMMPS on 64 ranks: calls", [bench.query("SELECT calls FROM run")])
    yield figure("LAMMPS on 64 ranks: analyze, s", [analyse(bench, bench.output)[0]])
    shutil.rmtree(bench.output)
    titles = ("1,024 ranks of 1,000 calls", "10,240 ranks of 1,000 calls")
    yield from analyse_both(bench, titles, lambda size: write_stencil(bench, 1024 * size, 100), 3)
    titles = ("10,240 ranks of 100 calls", "102,400 ranks of 100 calls")
    yield from analyse_both(bench, titles, lambda size: write_stencil(bench, 10240 * size, 10), 1)


def bench_many_calls(bench: Bench) -> Iterator[Figure]:
    titles = ("20 million calls of 64 ranks", "200 million calls of 64 ranks")
    yield from analyse_both(bench, titles, lambda size: write_stencil(bench, 64, 31250 * size), 1)


def bench_crowd(
    bench: Bench, titles: tuple[str, str], words: Callable[[int], list[Word]]
) -> Iterator[Figure]:
    program = bench.compile(ROOT / "bench" / "crowds.c")

    def record(size: int, tool: str = "parlens") -> float:
        return bench.seconds(*bench.job(tool, 1, *FEW_DESCRIPTORS, program, *words(size)))

    tries = [[(record(n, "plain"), record(n)) for n in (1, 10)] for _ in range(bench.rounds)]
    for title, results in zip(titles, zip(*tries)):
        yield figure(f"{title}: the job, unmeasured, s", [plain for plain, _ in results])
        yield figure(f"{title}: parlens adds, s", [ours - plain for plain, ours in results])
    ratios = [large[1] / small[1] for small, large in tries]
    yield figure(f"{titles[1]}: the measured job, over a tenth of the input", ratios, GROWTH)
    yield from analyse_both(bench, titles, record, bench.rounds)


def bench_many_paths(bench: Bench) -> Iterator[Figure]:
    titles = ("10,000 call paths", "100,000 call paths")
    yield from bench_crowd(bench, titles, lambda size: ["paths", 4 if size == 1 else 5])


def bench_many_threads(bench: Bench) -> Iterator[Figure]:
    titles = ("1,000 threads", "10,000 threads")
    yield from bench_crowd(bench, titles, lambda size: ["threads", 1000 * size])
