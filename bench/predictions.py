"""How well Parlens predicts. An error is the predicted less the real, in per cent."""

import re
from collections.abc import Iterator

from harness import ROOT, Bench, Figure, Word, figure
from planted import PROGRAMS, Planted

STEPS = 40

# The atoms fill the lower 60% of the box, which is cut in the middle.
UNEVEN_LAMMPS = """
units lj
atom_style atomic
processors 2 1 1
lattice fcc 0.8442
region box block 0 30 0 10 0 10
region atoms block 0 18 0 10 0 10
boundary f p p
create_box 1 box
create_atoms 1 region atoms
mass 1 1.0
velocity all create 1.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
fix 2 all wall/reflect xlo EDGE xhi 18.1
{balance}
run 400
"""


def own_seconds(bench: Bench, *command: Word) -> float:
    """What the slowest rank says that its steps took."""
    return max(map(float, re.findall(r"seconds\s+(\S+)", bench.run(*command))))


def check_planted(bench: Bench, planted: Planted) -> Iterator[Figure]:
    """The first finding's gain, against the times of both twins without Parlens; and the waits."""
    program = bench.compile(planted.source, planted.compiler)

    def job(tool: str, twin: str) -> list[Word]:
        return bench.command(tool, *planted.launcher, program, twin, STEPS)

    errors: list[float] = []
    waits: dict[str, list[float]] = {pattern: [] for pattern in planted.waits(STEPS)}
    # Programs whose time follows the machine's speed need more rounds.
    while len(errors) < bench.rounds * (3 if errors and max(errors) - min(errors) > 3 else 1):
        fixed = own_seconds(bench, *job("plain", "fixed"))
        faulty = own_seconds(bench, *job("plain", "faulty"))
        bench.run(*job("parlens", "faulty"))
        gain = bench.query("SELECT gain_s FROM findings WHERE position = 1")
        errors.append(100 * (gain - (faulty - fixed)) / bench.query("SELECT wall_s FROM run"))
        for pattern, expected in planted.waits(STEPS).items():
            found = bench.query(f"SELECT total(wait_s) FROM waits WHERE pattern = '{pattern}'")
            waits[pattern].append(100 * (found / expected - 1))
    yield figure(f"{planted.name}: error of the gain, % of the run", errors, 3)
    for pattern, values in waits.items():
        yield figure(f"{planted.name}: error of the {pattern} wait, %", values, 5)


def bench_gains(bench: Bench) -> Iterator[Figure]:
    for planted in PROGRAMS:
        if planted.model == "mpi":
            yield from check_planted(bench, planted)


def bench_model_gains(bench: Bench) -> Iterator[Figure]:
    for planted in PROGRAMS:
        if planted.model != "mpi":
            yield from check_planted(bench, planted)


def bench_lammps_gain(bench: Bench) -> Iterator[Figure]:
    for name, command in {"uneven": "", "balanced": "balance 1.0 shift x 20 1.0"}.items():
        (bench.scratch / name).write_text(UNEVEN_LAMMPS.format(balance=command))

    def job(tool: str, name: str) -> list[Word]:
        return bench.job(tool, 2, "lmp", "-in", name, "-log", "none")

    predicted, real, errors = [], [], []
    for _ in range(3 * bench.rounds):
        balanced = bench.seconds(*job("plain", "balanced"))
        uneven = bench.seconds(*job("plain", "uneven"))
        bench.run(*job("parlens", "uneven"))
        share = "SELECT total(gain_s / wall_s) AS share FROM findings, run WHERE why = 'imbalance'"
        predicted.append(100 * bench.query(share))
        real.append(100 * (1 - balanced / uneven))
        errors.append(predicted[-1] - real[-1])
    yield figure("uneven LAMMPS: predicted gain, % of the run", predicted)
    yield figure("uneven LAMMPS: gain of its balance command, % of the run", real)
    yield figure("uneven LAMMPS: error of the gain, % of the run", errors, 10)


def bench_compensation(bench: Bench) -> Iterator[Figure]:
    """Only one rank makes many calls, so without compensation the other seems to wait for it."""
    program = [bench.compile(ROOT / "bench" / "lopsided.c")]
    raw, compensated = [], []
    for _ in range(3 * bench.rounds):
        plain = own_seconds(bench, *bench.job("plain", 2, *program))
        costly = ["env", "PARLENS_SAMPLE_RATE=20000", *bench.job("parlens", 2, *program)]
        raw.append(100 * (own_seconds(bench, *costly) / plain - 1))
        steps = "SELECT total(total_s) AS s FROM profile WHERE name = 'steps' AND rank = 1"
        compensated.append(100 * (bench.query(steps) / plain - 1))
    yield figure("costly measuring: error of the raw time, %", raw)
    yield figure("costly measuring: error of the compensated time, %", compensated, 5)
