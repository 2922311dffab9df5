"""How the viewer keeps up with a large run."""

import json
import statistics
from collections.abc import Iterator

from harness import ROOT, Bench, Figure, figure

RANKS = 1024
STEPS = 9766  # of ten calls


def bench_viewer(bench: Bench) -> Iterator[Figure]:
    """The first visit has the server make the timeline, which takes it the most memory."""
    bench.run(bench.parlens.parents[1] / "tests" / "write-stencil", bench.output, RANKS, STEPS)
    analysis = bench.seconds(bench.parlens, "analyze", bench.output)
    calls = bench.query("SELECT calls FROM run")
    yield figure(f"{calls / 1e6:.0f} million calls of {RANKS} ranks: analyze, s", [analysis])
    visit = ("node", ROOT / "web" / "bench" / "visit.js", bench.parlens, bench.output)
    first, *visits = (json.loads(bench.run(*visit)) for _ in range(bench.rounds + 1))
    yield figure("making the timeline, once, s", [first["views"]["timeline"] / 1000])
    yield figure("server's peak memory meanwhile, MB", [first["serverBytes"] / 1e6], 512)
    yield figure(
        "from the command to the first screen, ms", [v["firstScreen"] for v in visits], 1000
    )
    for view in first["views"]:
        yield figure(f"opening the {view}, ms", [v["views"][view] for v in visits])
    for rows, name in (("all", f"all {RANKS} rows"), ("tall", "40 rows, with messages")):
        by_depth = list(zip(*(v["zooms"][rows] for v in visits)))
        yield figure(f"{name}: a zoom, ms", [time for times in by_depth for time in times])
        yield figure(f"{name}: at the slowest depth, ms", max(by_depth, key=statistics.median), 100)
    sharp = max(zip(*(v["sharpenings"] for v in visits)), key=statistics.median)
    yield figure(f"all {RANKS} rows: the same until the draft is replaced, ms", sharp)
    yield figure("server's peak memory, MB", [v["serverBytes"] / 1e6 for v in visits], 512)
