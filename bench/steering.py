"""What steering costs a program that no one steers, and how fast a large field is shown."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, Figure, figure
from planted import FLAGS

SIDE = 4096


def compile_with_library(bench: Bench, source: Path) -> Path:
    program, prefix = bench.scratch / source.stem, bench.parlens.parents[1]
    found = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lparlens", "-lm"]
    bench.run("mpicc.openmpi", *FLAGS, "-o", program, source, *found)
    return program


def idle_points(bench: Bench) -> Iterator[Figure]:
    source = ROOT / "bench" / "idle_points.c"
    program = compile_with_library(bench, source)
    line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "@point" in text)
    options = ["--point", "the main loop", "--point", f"{source.name}:{line}"]
    rounds = []
    for _ in range(bench.rounds):
        command = bench.command("parlens", "mpirun.openmpi", "-n", 1, program, options=options)
        rounds.append([float(word) for word in bench.run(*command).split()])
        if bench.query("SELECT count(*) FROM notices WHERE name = 'unreached_points'"):
            raise SystemExit("a point was not reached, so the figure would mean nothing")
    yield figure("an idle named point, ns", [named for named, *_ in rounds], 100)
    yield figure("the same / two clock reads", [named / clock for named, *_, clock in rounds])
    yield figure("an idle point on a line adds to its call, ns", [r[1] - r[2] for r in rounds], 100)


def frames(bench: Bench, ranks: int) -> Iterator[Figure]:
    program = compile_with_library(bench, ROOT / "examples" / "plate.c")
    job = bench.command(
        "parlens", "mpirun.openmpi", "-n", ranks, program, SIDE, options=["--pause"]
    )
    with subprocess.Popen([str(word) for word in job], stderr=subprocess.DEVNULL) as process:
        try:
            bench.run(bench.parlens, "steer", bench.output, "-e", "step(2) resume()")
            watch = ("node", ROOT / "web" / "bench" / "frames.js", bench.parlens, bench.output)
            rates = json.loads(bench.run(*watch, bench.rounds))
        finally:
            process.terminate()
    name = f"{SIDE} x {SIDE} on {ranks} running ranks, in Chromium"
    yield figure(f"{name}: ms a frame", [1000 / rate for rate in rates], 100)


def bench_steering(bench: Bench) -> Iterator[Figure]:
    yield from idle_points(bench)
    for ranks in (2, 4):
        yield from frames(bench, ranks)
