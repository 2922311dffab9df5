"""Agreement among ranks, clients that misbehave, scripts, watches, and changes to measuring."""

import os
import pty
import shutil
import signal
import time

import numpy
import pytest
from harness import PARLENS, execute, finish, launch, line_of, measure, parlens, require_perf, start
from namespaces import two_hosts
from steering import build_with_library, steered

HABITS, WORK = "steering/habits.c", "steering/work.c"
IMPATIENT = {"PARLENS_PATIENCE": "1"}


def habit(name, mpi="openmpi", ranks=2):
    return launch(mpi, ranks, build_with_library(HABITS, mpi), name)


def work(probed=False):
    return [build_with_library(WORK, None, "-fopenmp", probed=probed)]


def await_visits(job, more=3):
    job.do(f"local first = get('step') while get('step') < first + {more} do sleep(0.01) end")


def finish_by_file(job):
    (job.path.parent / "done").touch()
    run = job.end()
    assert run.stdout == "the ranks agree\n"
    return run


def test_a_running_job_is_stopped_changed_and_left_out_of_the_analysis(tmp_path):
    point = f"habits.c:{line_of(HABITS, 'allreduce')}"
    with steered(tmp_path, habit("plain", ranks=3), "--point", point) as job:
        await_visits(job)
        job.do("for i = 1, 20 do set('dial', i) end")
        visit = job.value("pause()")
        time.sleep(0.5)
        assert job.value("state()") == dict(state="stopped", visit=visit, point=point, ranks=3)
        assert f"stopped at visit {visit:,}" in parlens("status", job.path).stdout
        assert job.value("get_all('step')", "step(7)") == dict.fromkeys("012", visit + 7)
        assert job.value("step_until(function() return get('step') % 5 == 0 end) % 5") == 0
        job.do("set('done', 1, 2)")
        run = job.run_out()
    assert run.stdout == "the ranks agree\n"
    [(wall, stopped)] = run.tuples("SELECT wall_s, stopped_s FROM run")
    assert 0.5 < stopped < wall
    assert run.value("SELECT total(self_s) FROM profile WHERE rank = 0") < wall - 0.9 * stopped
    assert run.value("SELECT total(wait_s) / 3 FROM waits") < wall - 0.9 * stopped
    assert "stopped)" in run.report()


@pytest.mark.parametrize(
    "name, why",
    [
        ("lonely", "rank 1 did not reach visit"),
        ("pipeline", "rank 1 did not reach visit"),
        ("elsewhere", "rank 0 is at 'here' and rank 1 at 'there'"),
    ],
)
def test_ranks_that_cannot_agree_are_released(tmp_path, name, why):
    with steered(tmp_path, habit(name), "--steer") as job:
        job.do("while state().state == 'starting' do sleep(0.01) end")
        assert why in job.refusal("patience(0.3) set('dial', 2)")
        assert why in job.refusal("patience(0.3) pause()")
        if name == "pipeline":
            await_visits(job)
        finish_by_file(job)


def test_a_first_pause_that_cannot_be_agreed_ends_by_itself(tmp_path):
    (tmp_path / "done").touch()
    with steered(tmp_path, habit("lonely"), "--pause", env=IMPATIENT) as job:
        assert "rank 1 did not reach visit 1 " in job.end().stderr


def test_a_waiting_rank_keeps_its_messages_moving(tmp_path):
    no_direct_copy = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
    with steered(tmp_path, habit("overlap"), "--pause", env=no_direct_copy) as job:
        assert job.value("step(3)") == 4
        job.do("resume()")
        finish_by_file(job)


def test_clients_that_die_leave_the_job_whole(tmp_path):
    with steered(tmp_path, habit("plain"), "--steer") as job:
        await_visits(job)
        changing = "print() sleep(0) for i = 1, 1e9 do set('dial', i) end"
        for delay in range(8):
            clients = [start([PARLENS, "steer", job.path, "-e", changing]) for _ in range(2)]
            clients[0].stdout.readline()
            time.sleep(0.02 + 0.003 * delay)
            for client in clients:
                client.kill()
                assert finish(client).stderr == ""
        finish_by_file(job)


def test_ranks_go_on_by_themselves_if_no_one_attends(tmp_path):
    with steered(tmp_path, habit("lonely"), "--steer", env={"PARLENS_PATIENCE": "0"}) as job:
        job.do("while state().state == 'starting' do sleep(0.01) end")
        job.process.send_signal(signal.SIGSTOP)
        try:
            with start(
                [PARLENS, "steer", job.path, "-e", "print() patience(0.5) pause()"]
            ) as client:
                client.stdout.readline()
                time.sleep(0.25)
                client.kill()
            (tmp_path / "done").touch()
            assert job.value("state().state", "while state().state ~= 'ended' do sleep(0.05) end")
        finally:
            job.process.send_signal(signal.SIGCONT)
        finish_by_file(job)


def test_scripts_run_in_the_program_and_send_to_a_port(tmp_path):
    with steered(tmp_path, habit("plain"), "--pause") as job:
        job.do(
            "attach(function() seen = (seen or 0) + 1; set('dial', visit)"
            "  record('twice', 2 * visit); send('out', {rank, get('step')})"
            "  if visit == 9 then print('at', {point}) end end)"
            "track('sum', 1)"
        )
        assert job.do("step(79)").stdout.splitlines() == [
            f'rank {rank}, visit 9: at\t{{"step"}}' for rank in (0, 1)
        ]
        assert job.value("eval('seen')") == {"0": 80, "1": 80}
        assert job.value("{history('twice')}") == [list(range(2, 161, 2)), list(range(1, 81))]
        assert job.value("history('sum')[80]") == 79 * 80 / 2
        assert job.value("{{receive('out', 1)}, {receive('out', 1)}}") == [
            [[1, 17], 17, 1],
            [[1, 18], 18, 1],
        ]
        files = sorted((job.path / "steering" / "port-out").iterdir())
        assert len(files) == 2 * 64
        assert numpy.load(files[-1]).tolist() == [1, 80]
        job.do("detach() attach('if visit == 90 and rank == 1 then pause() end') resume()")
        assert job.value("wait()") == "stopped"
        assert job.value("eval('seen', 0)") == 80
        job.do("resume()")
        finish_by_file(job)


def test_bad_scripts_get_errors_and_harm_nothing(tmp_path):
    with steered(tmp_path, work(), "--pause") as job:
        for script, problem in {
            "attach('x = ')": "unexpected symbol",
            "eval('os.exit()')": "attempt to index a nil value (global 'os')",
            "eval('io.write(1)')": "(global 'io')",
            "eval(function() local function f() return 1 + f() end f() end)": "stack overflow",
            "eval('(\"x\"):rep(2^30 + 1)')": "not enough memory",
            "eval('print')": "a function cannot pass",
            "local x = 1 attach(function() return x end)": "cannot use the local 'x'",
            "attach('while true do pcall(function() while true do end end) end')": "more than 3 s",
            "attach('assert(visit < 3, \"too late\")') step(5)": "at visit 3, and was taken off",
            "patience(1) while true do pcall(function() while true do end end) end": "has computed",
            "step(-1)": "a whole number",
            "error({code = 1})": "{code = 1}",
            "save('cells', '/nowhere/cells.npy')": "cannot save /nowhere/cells.npy: No such file",
        }.items():
            assert problem in job.refusal(script)
        assert job.value("step()") == 7
        assert "has ended" in job.refusal("step(100)")
        assert job.end().stdout == "1515\n"


def test_watches_name_the_line_in_any_thread(tmp_path):
    require_perf()
    with steered(tmp_path, work(), "--pause", "--sample-rate", "0") as job:
        job.do("watch('cells[40]', {min = 0}) local id = watch('counter') wait()")
        assert job.value("step(10)") == 2
        job.do("unwatch(2) watch('counter', {max = 200}, {stop = false}) resume() wait()")
        assert job.value("state().visit") == 21
        found = [(hit["element"], hit["value"], hit["line"]) for hit in job.value("hits()")]
        job.run_out()
    assert found[0] == ("counter", 1, line_of(WORK, "count"))
    assert found[1][:2] == ("counter", 215)
    assert found[2:] == [("cells[40]", -3, line_of(WORK, "spoil"))]


def test_with_no_hardware_breakpoint_a_watch_says_so_and_still_works(tmp_path):
    forbidding = ["strace", "-f", "-o", "/dev/null", "-e", "trace=perf_event_open"]
    forbidding += ["-e", "inject=perf_event_open:error=EACCES", "--seccomp-bpf"]
    with steered(tmp_path, [*forbidding, *work()], "--pause") as job:
        said = job.do("watch('cells[40]', {min = 0}) resume() wait()").stderr
        job.run_out()
    assert "this system forbids hardware breakpoints (Permission denied)" in said
    assert "cells[40] is -3.0 on rank 0, at visit 21; there is no line" in said


def test_filters_and_the_rate_change_during_the_run(tmp_path):
    with steered(tmp_path, work(probed=True), "--pause", "--sample-rate", "0") as job:
        job.do("step(5) measure{exclude = {'early', 'spin'}} step(10)")
        job.do("measure{sample_rate = 2000} step(5) measure{include = 'nothing'} step(3)")
        job.do("measure{include = '', exclude = 'spin'}")
        run = job.run_out()
    calls = dict(run.tuples("SELECT name, sum(calls) FROM profile GROUP BY 1"))
    assert (calls["early"], calls["late"]) == (5, 12)
    assert set(run.notices()) == {"functions_changed"}
    sampled = "SELECT total(self_s) FROM lines WHERE name = 'spin' AND line IN (15, 16)"
    assert run.value(sampled) > 0.02


@pytest.mark.parametrize("storage", ["local", "network"])
def test_the_trace_is_switched_off_and_on(tmp_path, storage):
    env = {"PARLENS_STORAGE": storage}
    with steered(tmp_path, habit("overlap"), "--pause", env=env) as job:
        job.do("measure{trace = false} step(10) measure{trace = true} step(5)")
        job.do("measure{trace = false} step(20) sleep(0.2) measure{trace = true} step(2)")
        job.do("set('done', 1)")
        run = job.run_out()
    assert run.tuples("SELECT calls FROM profile WHERE name = 'MPI_Recv'") == [(38,)]
    events = dict(run.tuples("SELECT name, count(*) FROM events WHERE rank = 1 GROUP BY 1"))
    assert (events["MPI_Wait"], events["MPI_Recv"], events["(not traced)"]) == (8, 8, 2)
    assert set(run.notices()) == {"dropped_events"}
    assert run.value("SELECT stopped_s FROM run") > 0.2
    assert "switched off" in run.report()
    assert parlens("verify", run.path).returncode == 0
    parlens("export", run.path, "--to", "otf2", "-o", tmp_path / "otf2")
    execute(["otf2-print", "--silent", "-Werror", tmp_path / "otf2" / "traces.otf2"])
    parlens("view", run.path, "--html", tmp_path / "page.html")
    refusal = parlens("run", "--replay", run.path, "--", "true", cwd=tmp_path, status=2).stderr
    assert "switched off" in refusal


def test_threads_that_are_in_calls_cross_a_hole_in_the_trace(tmp_path):
    with steered(tmp_path, work(), "--pause") as job:
        job.do("measure{trace = false} step(5) measure{trace = true} step(5)")
        job.do("measure{trace = false} step(5) measure{trace = true}")
        run = job.run_out()
    holes = "SELECT thread, count(*) FROM events WHERE name = '(not traced)' GROUP BY 1"
    assert run.tuples(holes) == [(0, 2), (1, 2)]
    assert set(run.notices()) == {"dropped_events"}


def test_a_sleep_is_a_point_and_a_line_with_no_call_is_named(tmp_path):
    points = ["--point", f"steering/habits.c:{line_of(HABITS, 'sleep')}", "--point", "habits.c:1"]
    with steered(tmp_path, habit("plain"), *points, "--pause") as job:
        assert job.value("get('step')", "step(4)") == 5
        job.do("set('done', 1) step(0)")
        run = job.run_out()
    assert "--point 'habits.c:1' was never reached" in run.stderr


def test_it_works_across_hosts(tmp_path):
    program = build_with_library(HABITS, "openmpi")
    with two_hosts(tmp_path) as hosts:
        command = [*hosts.launcher("openmpi"), program, "plain"]
        with steered(tmp_path, command, "--pause", before=hosts.enter_near) as job:
            assert job.value("get_all('step')", "step(3) set('dial', 5)") == {"0": 4, "1": 4}
            job.do("set('done', 1)")
            run = job.run_out()
    assert (run.stdout, run.value("SELECT hosts FROM run")) == ("the ranks agree\n", 2)


def test_it_works_when_started_once_a_rank(tmp_path):
    each = [PARLENS, "run", "--no-report", "-o", "job", "--pause", "--"]
    command = launch("openmpi", 2, *each, build_with_library(HABITS, "openmpi"), "plain")
    with start(command, cwd=tmp_path) as process:
        while not (tmp_path / "job").exists() and process.poll() is None:
            time.sleep(0.02)
        parlens("steer", tmp_path / "job", "-e", "step(2) set('done', 1) resume()")
        assert finish(process).stdout == "the ranks agree\n"


def test_only_a_job_that_was_started_for_it_and_only_its_owner(tmp_path):
    run = measure(tmp_path, work(), "--no-report", env={"PARLENS_STEER": "yes"})
    assert not (run.path / "steering").exists()
    assert (
        "not started for steering" in parlens("steer", run.path, "-e", "pause()", status=2).stderr
    )
    for point in ["a.c:0", "a.c:x", ""]:
        assert "FILE:LINE" in parlens("run", "--point", point, "--", "true", status=2).stderr

    with steered(tmp_path, work(), "--pause") as job:
        job.do("pause()")
        directory = job.path / "steering"
        assert {path.stat().st_mode & 0o77 for path in [directory, *directory.iterdir()]} == {0}
        (directory / "order").chmod(0o666)
        assert "Permission denied" in job.refusal("resume()")
        shutil.rmtree(job.path)
        assert finish(job.process).stdout == "1515\n"


def test_the_prompt(tmp_path):
    with steered(tmp_path, work(), "--pause") as job:
        ours, theirs = pty.openpty()
        client = start([PARLENS, "steer", job.path], stdin=theirs)
        typed = "pause()\nget('conter')\nfor i = 1, 2 do\nstep()\nend\n"
        typed += "get('cells[0:2]')\nhelp\nquit\n"
        os.write(ours, typed.encode())
        result = finish(client)
        os.close(ours)
        os.close(theirs)
        job.run_out()
    assert result.returncode == 0
    assert "{0.0, 0.0}" in result.stdout
    assert "step_until(" in result.stdout
    assert "did you mean 'counter'?" in result.stderr
    assert "the job stays stopped" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_parallel_region_is_a_point(tmp_path, compiler):
    program = build_with_library(WORK, None, "-fopenmp", "-O0", compiler=compiler)
    point = f"work.c:{line_of(WORK, 'spoil') - 2}"
    with steered(tmp_path, [program], "--pause", "--point", point) as job:
        assert job.value("get('counter')", "step(4)") == 5
        job.run_out()
