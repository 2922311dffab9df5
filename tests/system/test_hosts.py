"""Jobs on several hosts, and jobs whose launcher starts `parlens run` once a rank."""

import pytest
from harness import PARLENS, Run, build, each_mpi, execute, launch
from mpi_jobs import RING, traffic
from namespaces import two_hosts


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with two_hosts(tmp_path_factory.mktemp("hosts")) as made:
        yield made


def measure_on(hosts, directory, mpi, options=(), arguments=(), **more):
    path = directory / "run.parlens"
    job = [*hosts.launcher(mpi), *options, build("mpi/ring.c", mpi), *arguments]
    result = execute([*hosts.enter_near, PARLENS, "run", "-o", path, "--", *job], **more)
    return Run(path, result.stdout, result.stderr, result.returncode)


def assert_both_hosts_are_measured(run):
    assert run.tuples("SELECT DISTINCT rank, host FROM threads ORDER BY 1") == [
        (0, "near"),
        (1, "far"),
    ]
    assert traffic(run) == RING


@pytest.mark.parametrize(
    "mpi, options, env",
    [
        ("mpich", [], {}),
        ("openmpi", ["-x", "GREETING"], {}),
        ("openmpi", [], {"OMPI_MCA_mca_base_env_list": "GREETING"}),
        ("openmpi", ["--mca", "mca_base_env_list", "GREETING"], {}),
    ],
    ids=["mpich", "openmpi-x", "openmpi-list-variable", "openmpi-list-option"],
)
def test_remote_ranks_are_measured_and_keep_the_users_variables(hosts, tmp_path, mpi, options, env):
    run = measure_on(hosts, tmp_path, mpi, options, env={"GREETING": "hello", **env})
    assert run.stdout.count("hello") == 2
    assert_both_hosts_are_measured(run)
    assert "unmatched_messages" not in run.notices()


def test_a_list_of_variables_in_a_file_is_kept(hosts, tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi" / "mca-params.conf").write_text("mca_base_env_list = GREETING=hello\n")
    run = measure_on(hosts, tmp_path, "openmpi", env={"HOME": str(tmp_path)})
    assert run.stdout.count("hello") == 2
    assert_both_hosts_are_measured(run)


def test_a_library_that_the_user_preloads_is_kept(hosts, tmp_path):
    layer = build("mpi/own_layer.c", "openmpi", ("-g", "-shared", "-fPIC"))
    run = measure_on(hosts, tmp_path, "openmpi", ["-x", f"LD_PRELOAD={layer}"])
    assert run.stdout.count("sends=20") == 2
    assert_both_hosts_are_measured(run)


@each_mpi
@pytest.mark.parametrize("ending", ["finished", "failed"])
def test_no_message_arrives_before_it_left(hosts, tmp_path, mpi, ending):
    killed = ending == "failed"
    env = {"PARLENS_CLOCK": "monotonic"}
    run = measure_on(hosts, tmp_path, mpi, arguments=["kill"] * killed, env=env, status=None)
    assert_both_hosts_are_measured(run)
    assert run.tuples("SELECT value FROM environment WHERE key = 'clock'") == [("monotonic",)] * 2
    assert run.value("SELECT ended FROM run") == ending
    assert run.value("SELECT wall_s FROM run") < 70
    for sender in (0, 1):
        left = run.tuples(
            f"SELECT start_s FROM events WHERE name = 'MPI_Send' AND rank = {sender} ORDER BY 1"
        )
        arrived = run.tuples(
            f"SELECT end_s FROM events WHERE name = 'MPI_Recv' AND rank != {sender} ORDER BY 1"
        )
        assert len(left) == len(arrived) == 20
        assert [pair for pair in zip(left, arrived) if pair[0] > pair[1]] == []


@each_mpi
def test_copies_on_several_hosts_join_one_run(hosts, tmp_path, mpi):
    path = tmp_path / "run.parlens"
    copy = [PARLENS, "run", "-o", path, "--", build("mpi/ring.c", mpi)]
    result = execute([*hosts.enter_near, *hosts.launcher(mpi), *copy])
    assert result.stderr.count("2 ranks") == 1
    assert_both_hosts_are_measured(Run(path))


@each_mpi
def test_copies_agree_on_a_name_and_report_once(tmp_path, mpi):
    for number in (1, 2):
        job = launch(mpi, 2, PARLENS, "run", "--", build("mpi/ring.c", mpi))
        assert execute(job, cwd=tmp_path).stderr.count("2 ranks") == 1
        assert len(list(tmp_path.iterdir())) == number
        run = Run(tmp_path / f"ring-{number}.parlens")
        assert traffic(run) == RING
        assert run.tuples("SELECT ended, ranks FROM run") == [("finished", 2)]
        assert run.notices() == {}


@each_mpi
@pytest.mark.parametrize("measured", [0, 1])
def test_a_half_measured_job_ends_with_a_notice(tmp_path, mpi, measured):
    run = Run(tmp_path / "run.parlens")
    commands = [[build("mpi/ring.c", mpi)] for _ in range(2)]
    commands[measured][:0] = [PARLENS, "run", "-o", run.path, "--"]
    result = execute(launch(mpi, 1, *commands[0], ":", "-n", 1, *commands[1]))
    assert result.stdout.count("none") == 2
    assert traffic(run) == {(measured, 1 - measured): (20, 80)}
    assert run.notices()["missing_ranks"] == 1
    assert run.value("SELECT ended FROM run") == "finished"
