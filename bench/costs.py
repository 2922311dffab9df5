"""What measuring and analysing cost."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from harness import CALLS, Bench, Figure, Word, figure
from planted import OPEN_MPI

LAMMPS_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
MELT = ("lmp", "-in", "in.melt", "-log", "none")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LOOPS = {
    "send": "empty send, one site",
    "exchange": "Sendrecv, one site",
    "deep": "non-blocking, ten frames deep",
}
PING_PONG_CALLS = 4_000_000


def bench_calls(bench: Bench) -> Iterator[Figure]:
    tools = ["parlens", "uftrace", "eztrace"]
    for loop, title in LOOPS.items():
        clock = []
        added: dict[str, list[float]] = {tool: [] for tool in tools}
        size: dict[str, list[float]] = {tool: [] for tool in tools}
        for number in range(bench.rounds):
            for tool in tools:
                cost, reads = bench.loop(tool, loop)
                added[tool].append(cost)
                clock += [reads] if tool == "parlens" else []
                size[tool].append(bench.output_bytes() / CALLS)
                if tool == "parlens" and number == 0:
                    bench.require_whole_trace(CALLS)
        ours = added["parlens"]
        peer = min(added["uftrace"], added["eztrace"], key=statistics.median)
        yield figure(f"{title}: two clock reads, ns", clock)
        yield from (figure(f"{title}: {tool} adds, ns", added[tool]) for tool in tools)
        yield figure(f"{title}: / two clock reads", [a / b for a, b in zip(ours, clock)], 2)
        yield figure(f"{title}: / the faster peer", [a / b for a, b in zip(ours, peer)], 0.5)
        busy = [bench.loop("parlens", loop, os.cpu_count() or 1) for _ in range(bench.rounds)]
        yield figure(f"{title}: / two clock reads, no core spare", [a / b for a, b in busy])
        for tool in tools:
            target = 8 if tool == "parlens" else None
            yield figure(f"{title}: {tool}, bytes a call", size[tool], target)


def bench_polls(bench: Bench) -> Iterator[Figure]:
    added = [bench.loop("parlens", "polls")[0] for _ in range(bench.rounds)]
    yield figure("failed poll: parlens adds, ns", added)


def write_melt(bench: Bench, steps: int) -> None:
    script = re.sub(r"(?m)^run\s+\d+", f"run {steps}", LAMMPS_INPUT.read_text())
    (bench.scratch / "in.melt").write_text(script)


def bench_lammps(bench: Bench) -> Iterator[Figure]:
    """The melt example, run for twenty times its steps."""
    write_melt(bench, 5000)
    yield from bench.slowdown("LAMMPS", 4 * bench.rounds, 1.01, *OPEN_MPI, *MELT)


def bench_hpcc(bench: Bench) -> Iterator[Figure]:
    """Debian's example input, and one of twice its order. RandomAccess makes most of the polls."""
    text = HPCC_INPUT.read_text().replace("2            Ps", "1 Ps")
    job = ["env", "OPENBLAS_NUM_THREADS=1", *OPEN_MPI, "hpcc"]
    for order, pairs in [(1000, 8 * bench.rounds), (2000, 3 * bench.rounds)]:
        (bench.scratch / "hpccinf.txt").write_text(text.replace("1000         Ns", f"{order} Ns"))
        yield from bench.slowdown(f"hpcc, N = {order}", pairs, 1.1, *job)
        polls = bench.query("SELECT sum(failed_polls) FROM profile")
        yield figure(f"hpcc, N = {order}: failed polls", [polls])
        runs = "FROM events WHERE name = 'MPI_Testany' AND calls > 1"
        inside = bench.query(f"SELECT sum(inside_s) / sum(end_s - start_s) {runs}")
        yield figure(f"hpcc, N = {order}: share of its runs of polls inside MPI", [inside], 0.8)


def bench_start_up(bench: Bench) -> Iterator[Figure]:
    """Whole commands that do nothing, so it includes storing the symbols at the end."""
    write_melt(bench, 0)
    jobs: dict[str, list[Word]] = {
        "a serial program": ["true"],
        "a small MPI program": [*OPEN_MPI, bench.calls, "ping-pong", 1],
        "LAMMPS with no steps": [*OPEN_MPI, *MELT],
    }
    for title, job in jobs.items():
        added = [
            bench.seconds(*bench.command("parlens", *job))
            - bench.seconds(*bench.command("plain", *job))
            for _ in range(3 * bench.rounds)
        ]
        yield figure(f"{title}: parlens adds, ms", [1000 * each for each in added], 50)


def peak_sizes(bench: Bench, command: list[Word], program: str) -> tuple[float, float]:
    """The largest peak resident size of a rank, and of a keeper, in MB."""
    peaks = {program: 0.0, "parlens-keeper": 0.0}
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=bench.scratch, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError, KeyError, IndexError):
                    if (process / "cwd").readlink() == bench.scratch or is_keeper(bench, process):
                        name = (process / "exe").readlink().name
                        peak = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]
                        peaks[name] = max(peaks[name], int(peak) * 1024 / 1e6)
            time.sleep(0.02)
    if job.returncode or not peaks[program]:
        sys.exit(f"{' '.join(words)} failed")
    return peaks[program], peaks["parlens-keeper"]


def is_keeper(bench: Bench, process: Path) -> bool:
    return bytes(bench.output) in (process / "cmdline").read_bytes()


def bench_footprint(bench: Bench) -> Iterator[Figure]:
    """Pages that the rank and its keeper share, such as the rings and libc, count twice."""
    write_melt(bench, 1000)
    jobs: dict[str, list[Word]] = {
        "calls": [bench.calls, "ping-pong", PING_PONG_CALLS // 2],
        "lmp": [*MELT],
    }
    for program, job in jobs.items():
        ranks, both = [], []
        for _ in range(bench.rounds):
            plain, _ = peak_sizes(bench, bench.job("plain", 2, *job), program)
            rank, keeper = peak_sizes(bench, bench.job("parlens", 2, *job), program)
            ranks.append(rank - plain)
            both.append(rank - plain + keeper)
        yield figure(f"{program}: added to a rank's peak resident size, MB", ranks)
        yield figure(f"{program}: the same with its keeper, MB", both, 16)


def bench_analyze(bench: Bench) -> Iterator[Figure]:
    program: list[Word] = [bench.calls, "ping-pong", PING_PONG_CALLS // 2]
    bench.run(*bench.job("eztrace", 2, *program))
    anchor = next(bench.output.rename(bench.scratch / "eztrace").rglob("*.otf2"))
    bench.run(*bench.job("parlens", 2, *program))
    bench.require_whole_trace(PING_PONG_CALLS)
    ours, theirs = [], []
    for _ in range(bench.rounds):
        ours.append(bench.seconds(bench.parlens, "analyze", bench.output))
        theirs.append(bench.seconds("otf2-print", "--silent", anchor))
    yield figure("ping-pong: parlens analyze, s", ours)
    yield figure("ping-pong: otf2-print --silent, s", theirs)
    yield figure("ping-pong: analyze / otf2-print", [a / b for a, b in zip(ours, theirs)], 3)


def bench_memory(bench: Bench) -> Iterator[Figure]:
    calls = 10 * PING_PONG_CALLS
    bench.run(*bench.job("parlens", 2, bench.calls, "ping-pong", calls // 2))
    report = bench.scratch / "usage"
    bench.run("/usr/bin/time", "-f", "%M %e", "-o", report, bench.parlens, "analyze", bench.output)
    bench.require_whole_trace(calls)
    kilobytes, seconds = map(float, report.read_text().split())
    yield figure("40 million calls: parlens analyze, s", [seconds])
    yield figure("40 million calls: its peak memory, MB", [kilobytes * 1024 / 1e6], 256)
