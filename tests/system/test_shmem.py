"""OpenSHMEM: the table of calls, and the traffic and waits of self-checking programs."""

import functools
import re
import subprocess
from fnmatch import fnmatchcase

import pytest
from faults import Job, kill, notices
from harness import PROGRAMS, build, execute, finish, launch_pes, line_of, measure, start
from one_sided import (
    FLAGS,
    about_the_planted_wait,
    assert_analysis_can_be_shared,
    blamed_on,
    call_table,
    exported_by,
    longest_wait,
    transfers,
)

CALLS, LOCAL = call_table("shmem")
WRAPPED = {call.name for call in CALLS}
FLOATING = re.compile(r"\b(float|double)\b")
WAITS = {
    "all": "barrier",
    "set": "barrier",
    "sum": "all_to_all",
    "broadcast": "late_root",
    "flag": "signal",
    "covered": "signal",
    "polled": "signal",
    "lock": "lock",
}


def job(name, pes, *words):
    return launch_pes(pes, build(f"shmem/{name}.c", flags=FLAGS, compiler="oshcc"), *words)


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("families"), job("families", 4))


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("waits"), job("waits", 3))


@functools.cache
def declarations():
    """The result and parameters of each function, by name. C99 has no generic macros."""
    command = ["oshcc", "-std=c99", "-E", "-P", "-xc", "/dev/stdin"]
    compiler = start(command, stdin=subprocess.PIPE)
    header = finish(compiler, "#include <shmem.h>\n#include <shmemx.h>\n").stdout
    header = header.replace('__attribute__((visibility("default")))', ";")
    found = re.findall(r";([\w\s*]+?)\b(sh\w+|start_pes|_?my_pe|_?num_pes)\s*\(([^()]*)\)", header)
    assert len(found) > 700
    return {
        name: (result, [] if text.strip() in ("", "void") else text.split(","))
        for result, name, text in found
    }


def is_local(name):
    return any(fnmatchcase(name, pattern) for pattern in LOCAL)


def passed_as(declaration):
    """What a declaration means to the calling convention."""
    if "*" in declaration or not FLOATING.search(declaration):
        return "word"
    return re.search(r"long double|double|float", declaration)[0]


def test_every_declared_call_is_wrapped_or_local():
    # Open MPI declares this one, and does not define it.
    left = declarations().keys() - WRAPPED - {"shmem_broadcast"}
    assert [name for name in left if not is_local(name)] == []


def test_every_call_of_the_library_is_wrapped_or_local():
    inner = "api_logger_output ds_reset internal_mutex_alloc lock_finalize lock_init"
    library = execute(["oshcc", "-print-file-name=liboshmem.so"]).stdout.strip()
    names = {name for name in exported_by(library) if name.startswith("sh")}
    names -= {f"shmem_{name}" for name in inner.split()}
    assert len(names) > 700
    assert [name for name in names - WRAPPED if not is_local(name)] == []


def test_no_call_is_listed_twice():
    assert len(WRAPPED) == len(CALLS)
    assert [name for name in WRAPPED if is_local(name)] == []


def test_parameters_agree_with_the_header():
    for call in (call for call in CALLS if call.name in declarations()):
        result, parameters = declarations()[call.name]
        assert (result.split() == ["void"]) == (call.result == "void"), call.name
        assert passed_as(result) == passed_as(call.value_type * (call.result == "value")), call.name
        assert len(parameters) == len(call.parameters), call.name
        for role, found in zip(call.parameters, parameters):
            wanted = call.c_type(role)
            assert passed_as(found) == passed_as(wanted), (call.name, role)
            if role == "remote":
                assert "*" in found, call.name
            elif role not in ("_", "value"):
                assert "*" not in found and wanted in found.split(), (call.name, role)


def test_puts_and_gets_have_exact_bytes_and_their_variable(families):
    columns = "kind, target, messages, bytes, object"
    assert transfers(families, "single_values", columns) == [
        ("put", 1, 1, 16, "wide"),
        ("put", 1, 1, 4, "narrow"),
        ("get", 1, 1, 16, "wide"),
        ("get", 1, 1, 4, "narrow"),
    ]
    assert transfers(families, "arrays", columns) == [
        ("put", 1, 1, 32, "reals"),
        ("put", 1, 1, 6, "text"),
        ("put", 1, 1, 32, "reals"),
        ("get", 1, 1, 24, "reals"),
        ("get", 1, 1, 16, "reals"),
    ]
    assert transfers(families, "contexts") == [("put", 1, 1, 16), ("get", 1, 1, 16)]
    assert notices(families) == {}


def test_atomics_count_what_they_send_and_fetch(families):
    assert transfers(families, "atomics") == [("atomic", 1, 1, 8)] * 7
    assert families.tuples(
        "SELECT calls, bytes_sent, bytes_received FROM profile WHERE rank = 3 AND kind = 'atomic' "
        "ORDER BY line"
    ) == [(1, 8, 0), *[(1, 8, 8)] * 4, (1, 0, 8), (1, 8, 8)]
    assert families.tuples(
        "SELECT DISTINCT rank, peer FROM events WHERE kind = 'atomic' ORDER BY 1"
    ) == [(0, 1), (1, 2), (2, 3), (3, 0)]


def test_blocks_of_the_heap_are_named_by_their_allocation(families):
    names = {
        "grid": "grid",
        "block": "shmem_calloc",
        "grown": "grid",
        "first": "shmem_align",
        "second": "shmem_malloc",
    }
    assert transfers(families, "heap", "object") == [
        (f"{name} (families.c:{line_of('shmem/families.c', mark)})",)
        for mark, name in names.items()
    ]


def test_collectives_count_their_bytes(families):
    assert families.tuples(
        "SELECT name, bytes_sent, bytes_received FROM profile WHERE rank = 1 "
        "AND kind = 'collective' AND name != 'shmem_collect64' ORDER BY line"
    ) == [
        ("shmem_broadcast64", 0, 24),
        ("shmem_fcollect64", 16, 64),
        ("shmem_alltoall64", 64, 64),
        ("shmem_complexd_sum_to_all", 16, 16),
    ]


@pytest.mark.parametrize("mark", WAITS)
def test_a_planted_wait_is_found(waits, mark):
    found = longest_wait(waits, f"line = {line_of('shmem/waits.c', mark)}")
    assert found == (WAITS[mark], 2, about_the_planted_wait(waits, mark))


def test_a_lock_is_charged_to_its_holder(waits):
    assert blamed_on(waits, 2, "hold") > longest_wait(waits, "pattern = 'lock'")[2] / 2
    assert notices(waits) == {}


def test_the_analysis_can_be_shared(waits):
    assert_analysis_can_be_shared(waits)


@pytest.mark.parametrize("order", ["mpi_first", "shmem_first"])
def test_mpi_and_openshmem_share_a_run(tmp_path, order):
    run = measure(tmp_path, job("lifetimes", 2, order))
    assert run.tuples("SELECT origin, target, kind, bytes FROM traffic ORDER BY 1, 3") == [
        (0, 1, "put", 8),
        (0, 1, "send", 4),
        (1, 0, "put", 8),
        (1, 0, "send", 4),
    ]
    assert notices(run) == {}


def test_an_implied_end_is_one_call(tmp_path):
    run = measure(tmp_path, job("lifetimes", 2, "old_style"))
    names = ["shmem_barrier_all", "shmem_finalize", "shmem_long_p", "start_pes"]
    assert run.tuples("SELECT name, sum(calls) FROM profile WHERE calls GROUP BY 1") == [
        (name, 2) for name in names
    ]
    assert notices(run) == {}


def test_a_killed_job_keeps_its_calls(tmp_path):
    with Job(tmp_path, job("lifetimes", 2, "stuck"), 2) as stuck:
        kill(stuck.ranks)
        run = stuck.finish()
    assert run.value("SELECT ended FROM run") == "failed"
    assert run.tuples("SELECT origin, object FROM traffic ORDER BY 1") == [(0, "word"), (1, "word")]


def test_another_library_with_the_same_names_is_left_alone(tmp_path):
    source = PROGRAMS / "shmem" / "namesake.c"
    library = tmp_path / "libnamesake.so"
    execute(["gcc", "-DLIBRARY", "-shared", "-fPIC", source, "-o", library])
    execute(["gcc", source, library, "-o", tmp_path / "user"])
    assert measure(tmp_path, [tmp_path / "user"]).value("SELECT calls FROM run") == 0
