"""How long it takes to look at a running job."""

import subprocess
import sys
import time
from collections.abc import Iterator

from harness import ROOT, Bench, Figure, figure

RANKS = 64


def bench_status(bench: Bench) -> Iterator[Figure]:
    """The job's ranks spin on the same cores meanwhile."""
    program = bench.compile(ROOT / "bench" / "standing.c")
    ready, go = bench.scratch / "ready", bench.scratch / "go"
    for calls in (1000, 500_000, 5_000_000):
        ready.unlink(missing_ok=True)
        go.unlink(missing_ok=True)
        words = bench.command("parlens", "mpirun.openmpi", "--oversubscribe", "-n", RANKS, program)
        with subprocess.Popen([*map(str, words), str(calls)], cwd=bench.scratch) as job:
            while not ready.exists() and job.poll() is None:
                time.sleep(0.1)
            try:
                status = (bench.parlens, "status", bench.output)
                times = [bench.seconds(*status) for _ in range(bench.rounds)]
                tree = bench.run(*status)
            finally:
                go.touch()
        if "[rank 17]" not in tree:
            sys.exit(f"status did not single out rank 17:\n{tree}")
        yield figure(f"{RANKS} ranks, {bench.output_bytes() / 1e6:.0f} MB: status, s", times, 1)
