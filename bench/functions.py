"""What the probes of `parlens cc --functions` cost, latent and active."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Bench, Figure, Word, figure

PROBED_CALLS = 301 * 5000
# The flags of bench/particles.cpp, and the steps that then take about two seconds.
BUILDS = {"-O2": 1200, "-O2 -fno-inline": 150}


def build(bench: Bench, name: str, *words: Word, probed: bool = False) -> Path:
    launcher: list[Word] = [bench.parlens, "cc", "--functions", "--"] if probed else []
    bench.run(*launcher, *words, "-g", "-o", name)
    return bench.scratch / name


def bench_probes(bench: Bench) -> Iterator[Figure]:
    """An empty function, ten frames deep."""

    def added(*command: Word) -> tuple[float, float]:
        found = re.findall(r"seen (\S+) bare (\S+) clock (\S+)", bench.run(*command))[0]
        seen, bare, clock = map(float, found)
        return seen - bare, clock

    source = ROOT / "bench" / "probes.c"
    for compiler in ("gcc", "clang"):
        twin = build(bench, "twin.o", compiler, "-O2", "-DTWIN", "-c", source)
        ours = build(bench, "ours", compiler, "-O2", source, twin, probed=True)
        theirs = build(bench, "theirs", compiler, "-O2", "-pg", source, twin)
        latent, active, clocks, peer = [], [], [], []
        for _ in range(bench.rounds):
            latent.append(added(ours)[0])
            peer.append(
                added(*bench.command("plain", "uftrace", "record", "-d", bench.output, theirs))[0]
            )
            cost, clock = added(*bench.command("parlens", ours, options=["--include", "*"]))
            active.append(cost)
            clocks.append(clock)
        bench.require_whole_trace(PROBED_CALLS)
        yield figure(f"{compiler}: latent probes add to a call, ns", latent)
        yield figure(f"{compiler}: active probes add, ns", active)
        yield figure(f"{compiler}: uftrace adds, ns", peer)
        yield figure(f"{compiler}: / two clock reads", [a / b for a, b in zip(active, clocks)], 2)
        yield figure(f"{compiler}: / uftrace", [a / b for a, b in zip(active, peer)], 0.5)


def bench_small_functions(bench: Bench) -> Iterator[Figure]:
    """Whole commands, each against the plain build without Parlens."""
    source = ROOT / "bench" / "particles.cpp"
    for compiler in ("g++", "clang++"):
        for flags, steps in BUILDS.items():
            words: list[Word] = [compiler, *flags.split(), source]
            plain = build(bench, "plain", *words)
            probed = build(bench, "probed", *words, probed=True)
            ways = [("plain", plain), ("plain", probed), ("parlens", probed)]
            latent, active = [], []
            for number in range(3 * bench.rounds):
                order = ways[number % 3 :] + ways[: number % 3]
                times = {way: bench.seconds(*bench.command(way[0], way[1], steps)) for way in order}
                latent.append(times[ways[1]] / times[ways[0]])
                active.append(times[ways[2]] / times[ways[0]])
            yield figure(f"{compiler} {flags}: latent probes / plain", latent, 1.01)
            yield figure(f"{compiler} {flags}: measured, with no filter / plain", active, 1.05)
