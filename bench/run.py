#!/usr/bin/env python3
"""Measures Parlens beside its peers, and prints ratios with their spread.

The contenders take turns within each round, and every ratio is taken within a round, because the
speed of a shared machine drifts. A figure is the median of the rounds, with a 95% interval for it.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from advice import bench_advice
from conversions import bench_exchange
from costs import (
    bench_analyze,
    bench_calls,
    bench_footprint,
    bench_hpcc,
    bench_lammps,
    bench_memory,
    bench_polls,
    bench_start_up,
)
from debugging import bench_status
from functions import bench_probes, bench_small_functions
from harness import Bench, Figure
from models import bench_fft, bench_gromacs, bench_operations
from predictions import bench_compensation, bench_gains, bench_lammps_gain, bench_model_gains
from scale import bench_many_calls, bench_many_paths, bench_many_ranks, bench_many_threads
from steering import bench_steering
from viewer import bench_viewer

from flow import bench_flow

BENCHMARKS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "calls": bench_calls,
    "polls": bench_polls,
    "lammps": bench_lammps,
    "hpcc": bench_hpcc,
    "start-up": bench_start_up,
    "footprint": bench_footprint,
    "operations": bench_operations,
    "gromacs": bench_gromacs,
    "fft": bench_fft,
    "probes": bench_probes,
    "small-functions": bench_small_functions,
    "analyze": bench_analyze,
    "memory": bench_memory,
    "many-ranks": bench_many_ranks,
    "many-calls": bench_many_calls,
    "many-paths": bench_many_paths,
    "many-threads": bench_many_threads,
    "exchange": bench_exchange,
    "status": bench_status,
    "viewer": bench_viewer,
    "steering": bench_steering,
    "advice": bench_advice,
    "flow": bench_flow,
    "gains": bench_gains,
    "model-gains": bench_model_gains,
    "lammps-gain": bench_lammps_gain,
    "compensation": bench_compensation,
}


def show(result: Figure) -> None:
    spread = f"({result.low:.4g} to {result.high:.4g})" if result.high > result.low else ""
    verdict = ""
    if result.target is not None:
        verdict = (
            f"{'met' if abs(result.median) <= result.target else 'MISSED'}: at most {result.target}"
        )
    print(f"{result.name:<72} {result.median:8.4g}  {spread:<20} {verdict}".rstrip(), flush=True)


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
