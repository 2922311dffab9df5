"""What the advisor costs, and how well it predicts the speed-up of its directives."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, Figure, Word, figure

# Each has a size for the advised run, and one for the measured.
PROGRAMS = {
    "bodies.c": (1000, 6000),
    "fractal.c": (400, 2000),
    "product.c": (300, 900),
    "relax.f90": (500, 500),
}


def peak_kilobytes(bench: Bench, tool: str, *words: Word) -> int:
    peak = bench.scratch / "peak"
    bench.run(*bench.command(tool, "time", "-f", "%M", "-o", peak, *words))
    return int(peak.read_text())


def with_directives(source: Path, loops: list[dict[str, str]]) -> str:
    lines = source.read_text().splitlines()
    for loop in sorted(loops, key=lambda loop: -int(loop["line"])):
        lines.insert(int(loop["line"]) - 1, loop["advice"])
    return "\n".join(lines) + "\n"


def costs(bench: Bench, source: Path, size: int) -> Iterator[Figure]:
    compiler = "clang-19" if source.suffix == ".c" else "flang-new-19"
    bench.run(compiler, "-O0", source, "-o", "slow", "-lm")
    bench.run(bench.parlens, "cc", "--advise", "--", compiler, source, "-o", "advised", "-lm")
    ratios = [
        bench.seconds(*bench.command("parlens", "./advised", size)) / bench.seconds("./slow", size)
        for _ in range(bench.rounds)
    ]
    yield figure(f"{source.name}: time advised / at -O0", ratios, 30)
    own = peak_kilobytes(bench, "plain", "./slow", size)
    advised = peak_kilobytes(bench, "parlens", "./advised", size)
    if bench.query("SELECT count(*) FROM notices WHERE name LIKE 'advice%'"):
        raise SystemExit("the advisor did not follow all, so the figures would mean nothing")
    yield figure(f"{source.name}: memory advised / its own", [advised / own], 16)


def prediction(bench: Bench, source: Path, size: int) -> Figure:
    """Takes the advised run that `costs` has left."""
    advised = bench.output.rename(bench.scratch / f"{source.stem}.parlens")
    compiler = ["gcc" if source.suffix == ".c" else "gfortran", "-O2", "-g"]
    bench.run(*compiler, source, "-o", "serial", "-lm")
    bench.run(*bench.command("parlens", "./serial", size))
    options: list[Word] = ["--measured", bench.output, "--cores", 2, "--format", "json"]
    loops = json.loads(bench.run(bench.parlens, "report", advised, "advice", *options))
    pasted = bench.scratch / source.name
    pasted.write_text(with_directives(source, [loop for loop in loops if loop["gain"]]))
    bench.run(*compiler, "-fopenmp", pasted, "-o", "parallel", "-lm")
    programs = [["./serial"], ["env", "OMP_NUM_THREADS=2", "OMP_PROC_BIND=true", "./parallel"]]
    predicted = loops[0]["program_speedup"]
    errors = []
    for _ in range(bench.rounds):
        # A shared machine does not always give two whole cores, so each has three tries.
        tries = [[bench.seconds(*each, size) for each in programs] for _ in range(3)]
        one, two = map(min, zip(*tries))
        errors.append(100 * (predicted * two / one - 1))
    return figure(f"{source.name}: error of {predicted:.2f} on 2 cores, %", errors, 15)


def bench_advice(bench: Bench) -> Iterator[Figure]:
    for name, (small, large) in PROGRAMS.items():
        source = ROOT / "examples" / "serial" / name
        yield from costs(bench, source, small)
        yield prediction(bench, source, large)
