#!/usr/bin/env python3
"""Measures Parlens beside its peers, and prints ratios with their spread.

The contenders take turns within each round, and every ratio is taken within a round, because the
speed of a shared machine drifts. A figure is the median of the rounds, with a 95% interval for it.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Optional, Union

Word = Union[str, int, Path]

LAMMPS_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
LOOPS = {
    "send": "empty send, one site",
    "exchange": "Sendrecv, one site",
    "deep": "non-blocking, ten frames deep",
}
CALLS = 3_000_000
PING_PONG_CALLS = 4_000_000


@dataclass
class Figure:
    name: str
    median: float
    low: float
    high: float
    target: Optional[float]


def figure(name: str, values: Sequence[float], target: Optional[float] = None) -> Figure:
    """The interval lies between the order statistics that the sign test allows."""
    ordered = sorted(values)
    count = len(ordered)
    skip = 0
    while sum(math.comb(count, k) for k in range(skip + 2)) <= 0.025 * 2**count:
        skip += 1
    return Figure(name, statistics.median(ordered), ordered[skip], ordered[-1 - skip], target)


class Bench:
    def __init__(self, build: Path, scratch: Path, rounds: int) -> None:
        self.parlens = build.resolve() / "bin" / "parlens"
        self.scratch = scratch
        self.rounds = rounds
        self.calls = scratch / "calls"
        self.output = scratch / "output"
        source = Path(__file__).resolve().with_name("calls.c")
        self.run("mpicc.openmpi", "-O2", "-g", "-o", self.calls, source)

    def run(self, *command: Word) -> str:
        words = [str(word) for word in command]
        result = subprocess.run(words, cwd=self.scratch, capture_output=True, text=True)
        if result.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def seconds(self, *command: Word) -> float:
        start = time.perf_counter()
        self.run(*command)
        return time.perf_counter() - start

    def job(self, tool: str, ranks: int, *program: Word) -> list[Word]:
        """Each rank is bound to a core."""
        shutil.rmtree(self.output, ignore_errors=True)
        launch: list[Word] = ["timeout", 300, "mpirun.openmpi", "-n", ranks, "--bind-to", "core"]
        commands: dict[str, list[Word]] = {
            "plain": launch,
            "parlens": [self.parlens, "run", "--no-report", "-o", self.output, "--", *launch],
            "uftrace": [*launch, "uftrace", "record", "--force", "-d", self.output],
            "eztrace": [*launch, "eztrace", "-t", "openmpi", "-o", self.output],
        }
        return [*commands[tool], *program]

    def loop(self, tool: str, loop: str, ranks: int = 1) -> tuple[float, float]:
        """The nanoseconds that the tool adds to a call, and that two clock reads take."""
        text = self.run(*self.job(tool, ranks, self.calls, loop, CALLS))
        seen, bare, clock = map(float, re.findall(r"seen (\S+) bare (\S+) clock (\S+)", text)[0])
        return seen - bare, clock

    def output_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.output.rglob("*") if path.is_file())

    def query(self, sql: str) -> float:
        return float(self.run(self.parlens, "query", self.output, sql, "--format=csv").split()[1])

    def require_whole_trace(self, calls: int) -> None:
        dropped = self.query("SELECT count(*) FROM notices WHERE name = 'dropped_events'")
        if dropped or self.query("SELECT calls FROM run") < calls:
            sys.exit("Parlens did not trace every call, so the figure would mean nothing")

    def slowdown(self, name: str, pairs: int, target: float, *program: Word) -> Iterator[Figure]:
        """Whole jobs on two ranks, start-up included. The two take turns at going first."""
        ratios = []
        for pair in range(pairs):
            order = ["plain", "parlens"] if pair % 2 == (pairs - 1) % 2 else ["parlens", "plain"]
            times = {tool: self.seconds(*self.job(tool, 2, *program)) for tool in order}
            ratios.append(times["parlens"] / times["plain"])
        yield figure(f"{name}: time measured / unmeasured", ratios, target)
        own = self.query("SELECT 1 + overhead_s / wall_s AS ratio FROM run")
        yield figure(f"{name}: the same, by the run's own account", [own])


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
    yield from bench.slowdown("LAMMPS", 3 * bench.rounds, 1.02, *program)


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


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "calls": bench_calls,
    "polls": bench_polls,
    "lammps": bench_lammps,
    "analyze": bench_analyze,
}


def show(result: Figure) -> None:
    spread = f"({result.low:.4g} to {result.high:.4g})" if result.high > result.low else ""
    verdict = ""
    if result.target is not None:
        verdict = (
            f"{'met' if result.median <= result.target else 'MISSED'}: at most {result.target}"
        )
    print(f"{result.name:<66} {result.median:8.4g}  {spread:<20} {verdict}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}; choose from {', '.join(BENCHMARKS)}")
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    directory = options.build.resolve() / "bench"
    directory.mkdir(exist_ok=True)
    for name in options.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            figures = []
            for result in BENCHMARKS[name](Bench(options.build, Path(scratch), options.rounds)):
                show(result)
                figures.append(asdict(result))
        (directory / f"{name}.json").write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
