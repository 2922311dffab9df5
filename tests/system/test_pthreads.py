"""Programs with POSIX threads run unchanged, and their locks and waits are measured."""

import sys

import pytest
from faults import notices
from harness import build, line_of, measure, parlens

FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")


def play(directory, scenario):
    run = measure(directory, [build("threads/posix.c", None, FLAGS), scenario], "--no-report")
    assert run.stdout.endswith("ok\n")
    assert notices(run) == {}
    return run


def calls(run, name, where="1"):
    return run.value(f"SELECT sum(calls) FROM profile WHERE name = '{name}' AND {where}")


@pytest.mark.parametrize(
    ("scenario", "name", "count"),
    [
        ("sorts_of_mutex", "pthread_mutex_lock", 25),
        ("timeouts", "pthread_cond_timedwait", 1),
        ("cancellation", "pthread_join", 3),
        ("main_leaves", "pthread_mutex_unlock", 1000),
        ("many_threads", "pthread_join", 2000),
        ("small_stack", "pthread_mutex_lock", 100),
        ("handlers", "pthread_create", 1),
    ],
)
def test_results_are_unchanged_and_calls_exact(tmp_path, scenario, name, count):
    run = play(tmp_path, scenario)
    assert calls(run, name) == count
    path = run.value("SELECT total(time_s) FROM critical_path")
    expected = run.value("SELECT wall_s - overhead_s FROM run")
    assert path == pytest.approx(expected, rel=0.05, abs=0.005)


def test_uncontended_locks_are_counted_but_not_traced(tmp_path):
    run = play(tmp_path, "uncontended")
    assert sum(file.stat().st_size for file in run.path.rglob("*") if file.is_file()) < 500_000
    assert calls(run, "pthread_mutex_lock") == calls(run, "pthread_mutex_unlock") == 10_000_000
    assert run.value("SELECT count(*) FROM waits WHERE pattern = 'lock'") == 0


def test_threads_that_are_parked_at_the_exit_are_not_unfinished(tmp_path):
    run = play(tmp_path, "parked")
    assert run.value("SELECT count(*) FROM stored_unfinished") == 0
    assert calls(run, "pthread_mutex_lock", "path LIKE 'sleep_for_good;%'") == 1000


def test_the_first_wait_for_a_lock_is_charged_to_its_holder(tmp_path):
    run = play(tmp_path, "first_wait")
    waited = float(run.stdout.split()[0])
    [(line, wait)] = run.tuples("SELECT line, wait_s FROM waits WHERE pattern = 'lock'")
    assert line == line_of("threads/posix.c", "first_wait")
    assert wait == pytest.approx(waited, rel=0.3)
    assert run.value("SELECT name FROM causes ORDER BY direct_s DESC LIMIT 1") == "hold"


def test_a_monitor_thread_does_not_hide_a_gain(tmp_path):
    run = play(tmp_path, "monitored")
    delays = "SELECT total(self_s) FROM profile WHERE name = 'pthread_join'"
    if run.value(delays) > 0.01:
        pytest.skip("the machine was too busy for the monitor to end at once")
    whatif = parlens("whatif", run.path, "--speedup", "hold=2", "--format", "csv")
    assert float(whatif.stdout.split(",")[-1]) == pytest.approx(0.15, rel=0.3)


def test_the_standard_library_of_cpp_with_an_allocator_that_locks(tmp_path):
    run = measure(tmp_path, [build("threads/standard.cpp", None, FLAGS)], "--no-report")
    [(line, wait)] = run.tuples(
        "SELECT line, wait_s FROM waits WHERE pattern = 'signal' AND thread = 1"
    )
    assert line == line_of("threads/standard.cpp", "wait")
    assert wait == pytest.approx(float(run.stdout), rel=0.3)
    assert run.value("SELECT name FROM causes ORDER BY direct_s DESC LIMIT 1") == "produce"


def test_python_threads(tmp_path):
    script = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(3) as pool:
    print(sum(pool.map(lambda n: sum(range(n)), [300000] * 6)))
"""
    run = measure(tmp_path, [sys.executable, "-c", script], "--no-report")
    assert int(run.stdout) == 6 * sum(range(300000))
    assert calls(run, "pthread_create") >= 1
    assert "unfinished_calls" not in notices(run)
