"""Each fault in tests/programs/problems is found on its line, and the look-alikes raise no alarm.

A program is a `PROGRAM(name)` or a subroutine. A comment on that line may hold `ranks=N` (else 2),
`mpich` (else Open MPI), `clang` (else gcc) and `PARLENS_SETTING=value`.
Each line that must have rows in `problems` ends in `@kind`, or in
`@kind:name` if it lies outside the program.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import PROGRAMS, TIMEOUT, build, launch, launch_pes, measure, parlens

HUNG = 124
WARNINGS = {"message_race", "leaked_request"}
START = re.compile(r"(?:PROGRAM\(|  subroutine )(\w+)\(?\)(.*)")
MARK = re.compile(r"@(\w+)(?::(\w+))?")
OPEN_MPI = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
# Without looking for networks, a job starts in half the time.
SHARED_MEMORY = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "osc", "sm"]


@dataclass
class Program:
    source: Path
    name: str
    options: list
    expected: set = field(default_factory=set)  # of kinds and lines

    def __str__(self):
        return f"{self.source.stem}-{self.name}"

    @property
    def kinds(self):
        return {kind for kind, _ in self.expected}

    @property
    def settings(self):
        return dict(word.split("=") for word in self.options if "=" in word)

    def command(self):
        source = f"problems/{self.source.name}"
        flags = ("-O0", "-g")
        if self.source.suffix == ".f90":
            flags += ("-fallow-argument-mismatch",)
        if self.source.stem in ("openmp", "hybrid"):
            flags += ("-fopenmp",)
        if self.source.stem in ("openmp", "posix"):
            compiler = "clang" if "clang" in self.options else "gcc"
            return ["timeout", TIMEOUT - 10, build(source, None, flags, compiler), self.name]
        ranks = self.settings.get("ranks", 2)
        if self.source.stem == "pes":
            return launch_pes(ranks, *OPEN_MPI, build(source, None, flags, "oshcc"), self.name)
        mpi = "mpich" if "mpich" in self.options else "openmpi"
        words = OPEN_MPI + SHARED_MEMORY if mpi == "openmpi" else []
        return launch(mpi, ranks, *words, build(source, mpi, flags), self.name)


def read_programs(source):
    programs, marks, name = {}, [], None
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if start := START.match(line):
            name = start[1]
            programs[name] = Program(source, name, start[2].split())
        marks += [(owner or name, kind, number) for kind, owner in MARK.findall(line)]
    for name, kind, number in marks:
        programs[name].expected.add((kind, number))
    return programs.values()


SUITE = [each for path in sorted((PROGRAMS / "problems").iterdir()) for each in read_programs(path)]


def run_and_verify(program, command, directory):
    env = {key: value for key, value in program.settings.items() if key.startswith("PARLENS_")}
    # Jobs of Open MPI that start together would race to make one directory for their sessions.
    env |= {"OMP_WAIT_POLICY": "passive", "OMPI_MCA_orte_tmpdir_base": str(directory)}
    run = measure(directory, command, "--no-report", "--hang-after", "0.5", env=env, status=None)
    return run, parlens("verify", run.path, "--format", "json", status=None)


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Starts the programs of the selected tests, several at a time, since most only wait."""
    items = [item for item in request.session.items if item.module is request.module]
    wanted = {str(item.callspec.params["program"]) for item in items if hasattr(item, "callspec")}
    jobs = [(each, each.command()) for each in SUITE if str(each) in wanted]
    pool = ThreadPoolExecutor(8)
    yield {
        str(program): pool.submit(run_and_verify, program, command, tmp_path_factory.mktemp("job"))
        for program, command in jobs
    }
    pool.shutdown(cancel_futures=True)


def test_the_suite_has_both_sorts_in_both_languages():
    for suffix, faulty, correct in [(".c", 70, 45), (".f90", 15, 10)]:
        sorts = [bool(each.expected) for each in SUITE if each.source.suffix == suffix]
        assert sorts.count(True) >= faulty
        assert sorts.count(False) >= correct


@pytest.mark.parametrize("program", SUITE, ids=str)
def test_exactly_the_marked_lines_are_reported(outcomes, program):
    run, verdict = outcomes[str(program)].result()
    rows = json.loads(verdict.stdout)
    assert {(row["kind"], row["line"]) for row in rows} == program.expected, run.stderr
    assert {row["file"] for row in rows} <= {str(program.source)}
    assert verdict.returncode == bool(program.kinds - WARNINGS)
    hangs = "deadlock" in program.kinds
    assert run.status == (HUNG if hangs else 0), run.stderr
    assert ("the job is in a deadlock" in run.stderr) == hangs


EXPLANATIONS = {
    "message_hangs-wrong_tag": "with tag 8; the tag differs: rank 0 sends tag 7 in MPI_Send",
    "message_hangs-wrong_communicator": "the communicator differs: rank 1 sends on another",
    "message_hangs-shift_in_the_wrong_direction": "the source differs: rank 2 sends",
    # The message with the other tag has a receive of its own, and is no slip.
    "message_hangs-waitall_lacks_one": "rank 1's send comes later, if at all",
    "message_hangs-past_the_trace_limit": "the tag differs: rank 1 sends tag 3",
    "collective_hangs-communicators_in_two_orders": "on another communicator",
    "collective_hangs-receive_before_the_reduction": "collective; rank 0 is in MPI_Recv",
    "collectives-only_the_root_broadcasts": "rank 1 calls MPI_Finalize",
    "collectives-one_takes_the_maximum": "reduces with SUM, where rank 2 reduces with MAX",
    "collectives-one_share_is_short": "sends 4 bytes, where rank 0 sends 8 bytes and expects 24",
    "types-truncated": "has room for 8 bytes, and rank 0 sends 16 bytes",
    "races-two_senders": "from ranks 1-2",
    "posix-mutex_taken_twice": "a lock that it took itself",
}


@pytest.mark.parametrize("program", EXPLANATIONS)
def test_the_slip_is_explained(outcomes, program):
    _, verdict = outcomes[program].result()
    assert any(EXPLANATIONS[program] in row["detail"] for row in json.loads(verdict.stdout))


@pytest.mark.parametrize(
    "program", ["message_hangs-past_the_trace_limit", "leftovers-left_past_the_trace_limit"]
)
def test_the_trace_was_cut_before_the_fault(outcomes, program):
    run, _ = outcomes[program].result()
    verdict = parlens("verify", run.path, status=1)
    assert "past the end of the trace" in verdict.stdout + verdict.stderr
