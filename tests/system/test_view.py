"""The viewer's server, its file and the source text that a run keeps. web/tests has the page."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import stat
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pytest
from faults import await_truth, in_mount_namespace, program
from harness import BUILD, PARLENS, PROGRAMS, execute, finish, launch, measure, parlens, start
from quick_jobs import QUICK

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": "", "SSH_CONNECTION": ""}


@dataclass
class Server:
    port: int
    token: str
    stderr: str = ""

    def request(self, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request("GET" if body is None else "POST", path, body, headers)
            response = link.getresponse()
            return response.status, response.read()

    def post(self, route, **form):
        return self.request(f"/{self.token}/api/{route}", urlencode(form))

    def ask(self, route, **form):
        status, body = self.post(route, **form)
        assert status == 200, body
        return json.loads(body)


@contextlib.contextmanager
def serving(*words, env=None, before=()):
    process = start([*before, PARLENS, "view", *words], env={**NO_DISPLAY, **(env or {})})
    try:
        address = re.fullmatch(r"http://localhost:(\d+)/(\w+)/\n", process.stdout.readline())
        assert address, finish(process).stderr
        server = Server(int(address[1]), address[2])
        yield server
    finally:
        process.send_signal(signal.SIGTERM)
    result = finish(process)
    assert result.returncode == 0, result.stderr
    server.stderr = result.stderr


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    job = launch("openmpi", 2, program("late_rank.c", "openmpi"), 5)
    return measure(tmp_path_factory.mktemp("view"), job, env=QUICK)


@pytest.fixture(scope="module")
def server(run):
    with serving(run.path) as server:
        yield server


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path, tmp_path / "copy", ignore=shutil.ignore_patterns("timeline"))


def test_with_no_display_it_gives_a_tunnel_and_a_new_token_each_time(run, server):
    with serving(run.path) as other:
        assert other.request(f"/{other.token}/")[0] == 200
    assert f"ssh -N -L {other.port}:127.0.0.1:{other.port} " in other.stderr
    assert len(other.token) >= 32
    assert other.token != server.token


def test_the_browser_gets_the_token_in_a_private_file(run, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/got'
    )
    browser.chmod(0o755)
    with serving(run.path, env={"BROWSER": str(browser), "TMPDIR": str(tmp_path)}) as server:
        await_truth((tmp_path / "got").exists, "the browser")
        signpost = Path((tmp_path / "got").read_text().strip())
        assert f"localhost:{server.port}/{server.token}/" in signpost.read_text()
        assert stat.S_IMODE(signpost.stat().st_mode) == 0o600
    assert not signpost.exists()
    assert "ssh" not in server.stderr


def test_it_listens_on_loopback_only(server):
    tables = [path for path in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for path in tables for line in path.read_text().splitlines()[1:]]
    ours = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
    assert ours == [f"0100007F:{server.port:04X}"]


def test_nothing_is_served_without_the_token(server):
    for token in ("", "0" * len(server.token), server.token[:-1], server.token + "0"):
        assert server.request(f"/{token}/")[0] == 403
        assert server.request(f"/{token}/api/facts", "")[0] == 403


@pytest.mark.parametrize(
    "host, status",
    [
        ("localhost:9", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("example.invalid", 403),
        ("localhost.example.invalid:80", 403),
        ("", 403),
    ],
)
def test_the_host_header_must_be_local(server, host, status):
    assert server.request(f"/{server.token}/", Host=host)[0] == status


def test_no_file_is_served(run, server, tmp_path):
    private = tmp_path / "private.c"
    private.write_text("precious")
    for path in ("manifest", "tables.sqlite", f"..{private}", f"%2e%2e{private}", "api/facts"):
        assert server.request(f"/{server.token}/{path}")[0] in (403, 404)
    assert server.ask("source", file=private) == {"state": "missing", "text": None}
    with serving(run.path, "--source-dir", tmp_path) as searching:
        assert searching.ask("source", file=private)["text"] is None


@pytest.mark.parametrize(
    "route, form",
    [
        ("nothing", {}),
        ("facts", {"run": 1}),
        ("facts", {"from": 5, "to": 5}),
        ("cube", {"name": "sqlite_master"}),
        ("cube", {"name": "profile", "rank": "0) OR (1"}),
        ("picture", {"from": 0, "to": 9, "lanes": "0-99999"}),
        ("forecast", {"name": "no_such_function"}),
    ],
)
def test_a_bad_request_is_refused_and_the_server_goes_on(server, route, form):
    assert server.post(route, **form)[0] == 400
    assert len(server.ask("layout")["lanes"]) >= 2


def test_a_filter_stays_text(server):
    assert b"send" in server.post("cube", name="traffic", by="kind", kind="send")[1]
    status, body = server.post("cube", name="traffic", by="kind", kind="x' OR '1' = '1")
    assert status == 200
    assert b"send" not in body


def test_the_timeline_is_stored_on_first_use_or_by_analyze(copy):
    with serving(copy) as server:
        server.ask("facts")
        assert not (copy / "timeline").exists()
        layout = server.ask("layout")
    (copy / "timeline").unlink()
    parlens("analyze", copy, "--timeline")
    made = (copy / "timeline").stat()
    with serving(copy) as server:
        assert server.ask("layout") == layout
    assert (copy / "timeline").stat().st_ino == made.st_ino


def test_a_damaged_timeline_is_made_again(copy):
    form = {"from": 0, "to": 10**10, "columns": 100, "lanes": "0-63"}
    with serving(copy) as server:
        picture = server.post("picture", **form)
    size = (copy / "timeline").stat().st_size
    with (copy / "timeline").open("r+b") as file:
        file.write(bytes(size // 3))
    with serving(copy) as server:
        status, again = server.post("picture", **form)
    assert (status, picture[0]) == (200, 200)
    assert b"MPI_Barrier" in again


def test_a_read_only_run_is_served(copy, server):
    before = in_mount_namespace('mount --bind -o ro "$1" "$1"; shift; exec "$@"', copy)
    with serving(copy, before=before) as read_only:
        assert read_only.ask("layout") == server.ask("layout")
    assert not (copy / "timeline").exists()


def own_program(directory):
    """Its source, and a command whose source the test may change."""
    source = Path(shutil.copy(PROGRAMS / "faults" / "serial.c", directory))
    flags = ["-O2", "-g", "-D_GNU_SOURCE", "-I", PROGRAMS / "faults"]
    execute(["gcc", *flags, source, "-o", directory / "serial", "-lm"])
    return source, [directory / "serial"]


def edit(source):
    later = source.stat().st_mtime + 60
    source.write_text("/* new */\n" + source.read_text())
    os.utime(source, (later, later))


def shown_source(run, source, *words):
    with serving(run.path, *words) as server:
        answer = server.ask("source", file=source)
    return answer["state"], answer["text"]


def test_the_run_keeps_the_text_that_ran(tmp_path):
    source, command = own_program(tmp_path)
    text = source.read_text()
    run = measure(tmp_path, command, "--no-report")
    assert shown_source(run, source) == ("kept", text)
    assert shown_source(run, source, "--no-sources") == ("opted_out", None)
    edit(source)
    assert shown_source(run, source) == ("edited", text)
    source.unlink()
    assert shown_source(run, source) == ("kept", text)


def test_a_file_that_changed_after_the_build_is_flagged(tmp_path):
    source, command = own_program(tmp_path)
    edit(source)
    assert shown_source(measure(tmp_path, command), source) == ("stale", source.read_text())


@pytest.mark.parametrize("flags, env", [(["--no-sources"], {}), ([], {"PARLENS_SOURCES": "none"})])
def test_a_user_can_opt_out_and_supply_the_text_later(tmp_path, flags, env):
    source, command = own_program(tmp_path)
    run = measure(tmp_path, command, *flags, env=env)
    assert not (run.path / "sources").exists()
    assert shown_source(run, source) == ("opted_out", None)
    (tmp_path / "moved").mkdir()
    text = source.rename(tmp_path / "moved" / source.name).read_text()
    assert shown_source(run, source, "--source-dir", tmp_path / "moved") == ("found", text)


def test_the_file_of_a_short_run_is_small_and_names_no_server(run, tmp_path):
    parlens("view", run.path, "--html", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text()
    assert 50_000 < len(page) < 2_000_000
    assert "default-src 'none'" in page
    assert set(re.findall(r"https?://([\w.]+)", page)) <= {"www.w3.org"}


@pytest.mark.parametrize("ranks, steps", [(32, 1500), (2048, 10)])
def test_the_file_is_bounded(tmp_path, ranks, steps):
    execute([BUILD / "tests" / "write-stencil", tmp_path / "run", ranks, steps])
    parlens("view", tmp_path / "run", "--html", tmp_path / "run.html")
    assert (tmp_path / "run.html").stat().st_size < 2_000_000


@pytest.mark.parametrize(
    "words, message",
    [
        (["--port", "70000"], "is not a number from 0 to 65535"),
        (["--source-dir", "nowhere"], "is not a directory"),
        (["--html", "."], "is no name for a file"),
        (["--html", "nowhere/run.html"], "No such file or directory"),
        (["nowhere"], "nowhere"),
    ],
)
def test_bad_usage_gets_one_line(run, tmp_path, words, message):
    [line] = parlens("view", run.path, *words, cwd=tmp_path, status=2).stderr.splitlines()
    assert message in line
    assert os.listdir(tmp_path) == []


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = parlens("view", run.path, "--port", port, status=2)
    assert f"cannot listen on port {port}" in result.stderr
