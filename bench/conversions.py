"""What it takes to write and read other tools' formats."""

import shutil
from collections.abc import Iterator

from harness import Bench, Figure, Word, figure

CALLS = 2_000_000


def bench_exchange(bench: Bench) -> Iterator[Figure]:
    """Each is set against otf2-print, which only reads the same calls."""
    bench.run(*bench.job("parlens", 2, bench.calls, "ping-pong", CALLS // 2))
    bench.require_whole_trace(CALLS)
    files, usage = bench.scratch / "files", bench.scratch / "usage"
    commands: dict[str, list[Word]] = {
        f"export {to}": ["export", bench.output, "--to", to, "-o", files / to]
        for to in ("otf2", "chrome", "perfetto")
    }
    for source in ("otf2", "chrome"):
        commands[f"import {source}"] = ["import", files / source, "-o", files / f"{source}.parlens"]
    ratios: dict[str, list[float]] = {name: [] for name in commands}
    megabytes = dict.fromkeys(commands, 0.0)
    for _ in range(bench.rounds):
        shutil.rmtree(files, ignore_errors=True)
        times = {}
        for name, words in commands.items():
            times[name] = bench.seconds("/usr/bin/time", "-f%M", "-o", usage, bench.parlens, *words)
            megabytes[name] = max(megabytes[name], float(usage.read_text()) * 1024 / 1e6)
        theirs = bench.seconds("otf2-print", "--silent", files / "otf2" / "traces.otf2")
        for name, seconds in times.items():
            ratios[name].append(seconds / theirs)
    for name in commands:
        yield figure(f"{name} / otf2-print --silent", ratios[name])
        yield figure(f"{name}: peak memory, MB", [megabytes[name]], 256)
