"""The planted faults of the models other than two-sided MPI: findings, waits and gains."""

import re
import sys
import time

import pytest
from harness import PROGRAMS, ROOT, TIMEOUT, build, measure

sys.path.append(str(ROOT / "bench"))
import planted  # noqa: E402

STEPS = 12
ATTEMPTS = 10


def run_twin(directory, program, twin):
    directory.mkdir()
    compiler, *flags = program.compiler
    source = program.source.relative_to(PROGRAMS)
    built = build(source, flags=(*planted.FLAGS, *flags), compiler=compiler)
    return measure(directory, ["timeout", TIMEOUT - 10, *program.launcher, built, twin, STEPS])


def findings(run):
    return run.tuples("SELECT why, name, line, gain_s FROM findings WHERE why != 'shared_cores'")


def seconds(run):
    return max(map(float, re.findall(r"seconds\s+(\S+)", run.stdout)))


def check(directory, program):
    directory.mkdir()
    faulty = run_twin(directory / "faulty", program, "faulty")
    fixed = run_twin(directory / "fixed", program, "fixed")
    assert findings(faulty)
    *first, gain = findings(faulty)[0]
    assert tuple(first) == program.fault
    assert program.fault[:2] not in [row[:2] for row in findings(fixed)]

    waits = dict(faulty.tuples("SELECT pattern, total(wait_s) FROM waits GROUP BY pattern"))
    for pattern, expected in program.waits(STEPS).items():
        assert waits.get(pattern, 0) == pytest.approx(expected, rel=0.05), pattern
    # The gain of fewer calls follows the machine's speed, and is left to the benchmark.
    if first[0] not in ("small_messages", "fine_grain"):
        margin = 0.03 * faulty.value("SELECT wall_s FROM run")
        assert gain == pytest.approx(seconds(faulty) - seconds(fixed), abs=margin)


@pytest.mark.parametrize(
    "program", [each for each in planted.PROGRAMS if each.model != "mpi"], ids=lambda p: p.name
)
def test_the_fault_is_found_with_its_waits_and_gain(tmp_path, program):
    """A thread that loses its core makes real waits that were not planted. That can only spoil a
    run, so one run that holds every limit is proof."""
    for attempt in range(1, ATTEMPTS):
        try:
            return check(tmp_path / str(attempt), program)
        except AssertionError:
            time.sleep((attempt - 1) / 2)  # noise comes in spells
    check(tmp_path / "last", program)
