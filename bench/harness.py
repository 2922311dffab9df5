"""Runs jobs with and without tools, and turns rounds into figures."""

import math
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Optional, Union

from planted import FLAGS

Word = Union[str, int, Path]

ROOT = Path(__file__).resolve().parents[1]
CALLS = 3_000_000


@dataclass
class Figure:
    name: str
    median: float
    low: float
    high: float
    target: Optional[float]


@dataclass
class Ratio(Figure):
    """One that scripts read from the JSON file as `ratio`."""

    ratio: float

    @staticmethod
    def of(figure: Figure) -> "Ratio":
        return Ratio(**asdict(figure), ratio=figure.median)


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
        self.output = scratch / "output"
        self.calls = self.compile(ROOT / "bench" / "calls.c")

    def compile(self, source: Path, compiler: Sequence[str] = ("mpicc.openmpi",)) -> Path:
        program = self.scratch / source.stem
        self.run(*compiler, *FLAGS, "-o", program, source, "-lm")
        return program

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

    def command(self, tool: str, *words: Word, options: Sequence[str] = ()) -> list[Word]:
        """A whole command, as it is ("plain") or under "parlens"."""
        shutil.rmtree(self.output, ignore_errors=True)
        run: list[Word] = [self.parlens, "run", "--no-report", "-o", self.output, *options, "--"]
        return [*(run if tool == "parlens" else []), "timeout", 300, *words]

    def job(self, tool: str, ranks: int, *program: Word) -> list[Word]:
        """Each rank is bound to a core."""
        peers: dict[str, list[Word]] = {
            "uftrace": ["uftrace", "record", "--force", "-d", self.output],
            "eztrace": ["eztrace", "-t", "openmpi", "-o", self.output],
        }
        launch: list[Word] = ["mpirun.openmpi", "-n", ranks, "--bind-to", "core"]
        return self.command(tool, *launch, *peers.get(tool, []), *program)

    def loop(self, tool: str, loop: str, ranks: int = 1) -> tuple[float, float]:
        """The nanoseconds that the tool adds to a call, and that two clock reads take."""
        text = self.run(*self.job(tool, ranks, self.calls, loop, CALLS))
        seen, bare, clock = map(float, re.findall(r"seen (\S+) bare (\S+) clock (\S+)", text)[0])
        return seen - bare, clock

    def output_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.output.rglob("*") if path.is_file())

    def query(self, sql: str) -> float:
        return float(self.run(self.parlens, "query", self.output, sql, "--format=csv").split()[-1])

    def require_whole_trace(self, calls: int) -> None:
        dropped = self.query("SELECT count(*) FROM notices WHERE name = 'dropped_events'")
        if dropped or self.query("SELECT calls FROM run") < calls:
            sys.exit("Parlens did not trace every call, so the figure would mean nothing")

    def slowdown(
        self, name: str, pairs: int, target: Optional[float], *job: Word
    ) -> Iterator[Figure]:
        """Whole jobs, start-up included. The two take turns at going first."""
        ratios = []
        for pair in range(pairs):
            order = ["plain", "parlens"] if pair % 2 == (pairs - 1) % 2 else ["parlens", "plain"]
            times = {tool: self.seconds(*self.command(tool, *job)) for tool in order}
            ratios.append(times["parlens"] / times["plain"])
        yield figure(f"{name}: time measured / unmeasured", ratios, target)
        own = self.query("SELECT 1 + overhead_s / wall_s AS ratio FROM run")
        yield figure(f"{name}: the same, by the run's own account", [own])
