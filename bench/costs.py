"""What measuring and analysing cost."""

import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from harness import CALLS, Bench, Figure, Word, figure
from planted import OPEN_MPI

LAMMPS_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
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
        yield figure(f"{title}: / two clock reads", [a / b for a, b in zip(ours, clock)], 2.5)
        yield figure(f"{title}: / the faster peer", [a / b for a, b in zip(ours, peer)], 0.6)
        busy = [bench.loop("parlens", loop, os.cpu_count() or 1) for _ in range(bench.rounds)]
        yield figure(f"{title}: / two clock reads, no core spare", [a / b for a, b in busy])
        for tool in tools:
            target = 8 if tool == "parlens" else None
            yield figure(f"{title}: {tool}, bytes a call", size[tool], target)


def bench_polls(bench: Bench) -> Iterator[Figure]:
    added = [bench.loop("parlens", "polls")[0] for _ in range(bench.rounds)]
    yield figure("failed poll: parlens adds, ns", added)


def bench_lammps(bench: Bench) -> Iterator[Figure]:
    """The melt example, run for ten times its steps."""
    script = re.sub(r"(?m)^run\s+\d+", "run 2500", LAMMPS_INPUT.read_text())
    (bench.scratch / "in.melt").write_text(script)
    program = ["lmp", "-in", "in.melt", "-log", "none"]
    yield from bench.slowdown("LAMMPS", 6 * bench.rounds, 1.02, *OPEN_MPI, *program)
    (bench.scratch / "in.melt").write_text(re.sub(r"(?m)^run\s+\d+", "run 0", script))
    fixed = [
        bench.seconds(*bench.job("parlens", 2, *program))
        - bench.seconds(*bench.job("plain", 2, *program))
        for _ in range(3 * bench.rounds)
    ]
    yield figure("LAMMPS with no steps: parlens adds, s", fixed)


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
