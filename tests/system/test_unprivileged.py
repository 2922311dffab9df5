"""An ordinary user, at a site that forbids perf events, with an installation that is not theirs."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from faults import program
from harness import BUILD, Run, build, each_mpi, execute, launch

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=/nonexistent"]


@pytest.fixture(scope="module")
def site():
    """Unlike pytest's directories, it can be entered by everybody."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        execute(["cmake", "--install", BUILD, "--prefix", name, "--strip"])
        shutil.copy(program("without_perf.c"), name)
        yield Path(name)


@pytest.fixture
def home(site):
    directory = Path(tempfile.mkdtemp(dir=site))
    directory.chmod(0o777)
    return directory


def as_user(home, *words, **options):
    site = home.parent
    user = NOBODY if os.geteuid() == 0 else []
    command = [*user, site / "without_perf", site / "bin" / "parlens", *words]
    return execute(command, cwd=home, **options)


@each_mpi
def test_the_main_job_finds_the_planted_fault(home, mpi):
    job = launch(mpi, 2, shutil.copy(build("planted/imbalance.c", mpi), home), "faulty")
    assert "1. Load imbalance in " in as_user(home, "run", "-o", "run", "--", *job).stderr
    run = Run(home / "run")
    assert run.tuples("SELECT DISTINCT value FROM environment WHERE key = 'sampler'") == [
        ("timer",)
    ]
    assert run.notices() == {}
    for words in ("analyze", "status", "verify", "whatif --ideal-network", "view --html page.html"):
        as_user(home, *words.split(), "run")


def test_software_counters_need_no_perf_and_others_name_the_cause(home):
    serial = shutil.copy(program("serial.c"), home)
    as_user(home, "run", "-o", "run", "--counters", "page-faults", "--", serial)
    assert Run(home / "run").value("SELECT total(value) FROM counters") > 0
    assert "perf" in as_user(home, "run", "--counters", "cycles", "--", "true", status=2).stderr
    assert "\nsampling,note," in as_user(home, "doctor", "--format", "csv").stdout
