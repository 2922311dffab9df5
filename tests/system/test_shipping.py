"""The packages, the man page and completion."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, build, execute, launch, parlens

COMMANDS = re.findall(r"^  (\w+)  ", parlens("--help").stdout, re.MULTILINE)


def options_of(command):
    text = parlens(command, "--help").stdout.partition("\nOptions:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def packages():
    lines = execute([ROOT / "scripts" / "package", BUILD]).stdout.splitlines()
    return {line.rpartition(".")[2]: line for line in lines}


def test_the_debian_package_runs_the_main_job_by_itself(tmp_path, packages):
    depends = execute(["dpkg-deb", "--field", packages["deb"], "Depends"]).stdout
    assert "libsqlite3" in depends and "mpi" not in depends and "llvm" not in depends
    execute(["dpkg-deb", "--extract", packages["deb"], tmp_path])
    program = shutil.copy(build("planted/imbalance.c", "mpich"), tmp_path)
    command = [tmp_path / "usr/bin/parlens", "run", "--", *launch("mpich", 2, program, "faulty", 3)]
    result = execute(["strace", "-f", "-o", "calls", "-e", "trace=%file", *command], cwd=tmp_path)
    assert "parallel efficiency" in result.stderr
    assert str(BUILD / "lib") not in (tmp_path / "calls").read_text()
    execute([command[0], "view", "imbalance-1.parlens", "--html", "page.html"], cwd=tmp_path)


def test_the_tarball_has_the_viewer_without_node(tmp_path, packages):
    if "gz" not in packages:
        pytest.skip("this tree is no git checkout")
    execute(["tar", "-xzf", packages["gz"], "--strip-components=1"], cwd=tmp_path)
    absent = ["-DPARLENS_NPM=/bin/false", "-DPARLENS_NODE=/bin/false"]
    result = execute(["cmake", "-B", "made", *absent], cwd=tmp_path)
    assert "without its viewer" not in result.stderr
    page = "generated/page.inc"
    assert (tmp_path / "made" / page).read_bytes() == (BUILD / page).read_bytes()


def test_the_man_page_has_every_command_and_option():
    page = BUILD / "share" / "man" / "man1" / "parlens.1"
    result = execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page])
    assert result.stderr == ""
    sections = dict(re.findall(r"(?ms)^   parlens (\w+) (.*?)(?=^ {0,3}\S)", result.stdout))
    assert list(sections) == COMMANDS and len(COMMANDS) == 16
    for command, text in sections.items():
        assert set(options_of(command)) <= set(re.findall(r"--[\w-]+", text))


def completions(*words):
    script = (
        'source "$1"; shift; COMP_WORDS=(parlens "$@"); COMP_CWORD=$#; _parlens; '
        'echo "${COMPREPLY[@]}"'
    )
    source = BUILD / "share" / "bash-completion" / "completions" / "parlens"
    return execute(["bash", "-c", script, "bash", source, *words]).stdout.split()


def test_completion():
    assert completions("") == COMMANDS
    assert completions("run", "--") == [*options_of("run"), "--help"]
    assert completions("report", "a.parlens", "cr") == ["critical"]
    assert completions("report", "") == []
    assert completions("export", "a.parlens", "--to", "p") == ["perfetto", "pprof"]
    assert completions("query", "--format", "j") == ["json"]
    assert "mpirun.mpich" in completions("run", "--", "mpirun.")
    assert completions("run", "--", "mpirun", "--") == []
