"""The heat equation, in C with the API and in Fortran with no change, on four ranks."""

import numpy
import pytest
from harness import ROOT, execute, launch, line_of, parlens, require_perf
from steering import build_with_library, steered

SIZE, STEPS = 22, 60


class Example:
    def __init__(self, source, array, element):
        self.source, self.array, self.element = ROOT / "examples" / source, array, element
        self.is_fortran = source.endswith(".f90")
        self.point = f"{source}:{line_of(self.source, 'point')}" if self.is_fortran else "step"
        self.prelude = f"dofile('{ROOT}/examples/slab.lua')" if self.is_fortran else ""

    def command(self, mpi, ranks, change=0, fault=0):
        program = build_with_library(self.source, mpi)
        return launch(mpi, ranks, program, SIZE, STEPS, change, fault)

    def paused(self, directory, command, name="job"):
        return steered(directory, command, "--point", self.point, "--pause", name=name)


each_example = pytest.mark.parametrize(
    "example",
    [Example("plate.c", "u", "u[16][5]"), Example("slab.f90", "t", "t(5,16)")],
    ids=["c", "fortran"],
)


@each_example
def test_the_gathered_array_equals_the_serial_one(tmp_path, example):
    name = example.array
    with example.paused(tmp_path, example.command("openmpi", 1), "serial") as job:
        local = numpy.array(job.value(f"get('{name}', 0)", "step(40)"))
        job.run_out()
    serial = local.reshape(SIZE + 2, SIZE + 2)[1:-1, 1:-1]
    assert serial.std() > 0.5
    with example.paused(tmp_path, example.command("openmpi", 4)) as job:
        assert job.value(f"get('{name}')", f"{example.prelude} step(40)") == serial.tolist()
        job.do(f"save('{name}', '{tmp_path}/a.npy') save('{name}', '{tmp_path}/a.vtk')")
        job.do(f"snapshot('{name}')")
        stats = job.value(f"stats('{name}')")
        picture = job.value(f"picture('{name}', 11)")
        job.run_out()
    assert (stats["min"], stats["max"], stats["count"]) == (serial.min(), serial.max(), SIZE**2)
    assert [stats["mean"], stats["stddev"]] == pytest.approx([serial.mean(), serial.std()])
    assert picture == pytest.approx(serial.reshape(11, 2, 11, 2).mean(axis=(1, 3)))
    assert (numpy.load(tmp_path / "a.npy") == serial).all()
    header, data = (tmp_path / "a.vtk").read_bytes().split(b"LOOKUP_TABLE default\n")
    assert f"DIMENSIONS {SIZE} {SIZE} 1".encode() in header
    order = "F" if example.is_fortran else "C"
    assert (numpy.frombuffer(data[:-1], ">f8") == serial.ravel(order)).all()

    assert job.value("snapshots()") == [f"{name}@41"]
    assert job.value(f"get('{name}@41[3]')") == serial[3 - example.is_fortran].tolist()
    assert "has ended" in job.refusal(f"get('{name}')")


@each_example
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_change_at_a_step_equals_the_program_that_makes_it(tmp_path, example, mpi):
    ranks = 4 if mpi == "openmpi" else 2
    with example.paused(tmp_path, example.command(mpi, ranks)) as job:
        assert job.value("get_all('step')", "step(16)") == {str(r): 17 for r in range(ranks)}
        job.do("set('diffusion', get('diffusion') / 2)")
        run = job.run_out()
    assert run.stdout == execute(example.command(mpi, ranks, change=17)).stdout
    assert run.stdout != execute(example.command(mpi, ranks, change=18)).stdout
    assert run.notices() == {}


@each_example
def test_a_planted_nan_is_caught_on_its_line(tmp_path, example):
    require_perf()
    command = example.command("openmpi", 4, fault=30)
    with example.paused(tmp_path, command, "first") as job:
        job.do(f"{example.prelude} watch('{example.array}', 'nan') resume()")
        assert job.value("wait()") == "stopped"
        hit = job.value("hits()[1]")
        assert (hit["element"], hit["rank"], hit["visit"]) == (example.element, 2, 31)
        assert "line" not in hit
        job.do("unwatch()")
        job.run_out()
    with example.paused(tmp_path, command) as job:
        said = job.do(f"rewatch('{tmp_path}/first') resume() wait()").stderr
        [hit] = job.value("hits()")
        job.run_out()
    line = line_of(example.source, "fault")
    assert (hit["file"], hit["line"], hit["rank"]) == (str(example.source), line, 2)
    assert f"{example.element} became nan on rank 2 at {example.source.name}:{line}" in said


def test_a_script_file_may_be_saved_in_any_way(tmp_path):
    example = Example("plate.c", "u", "")
    script = tmp_path / "a script.lua"
    script.write_bytes(b"\xef\xbb\xbf#!/bin/parlens\r\nprint(step(2))\r\n\r\nget('nothing')\r\n")
    with example.paused(tmp_path, example.command("openmpi", 1)) as job:
        result = parlens("steer", job.path, script, status=2)
        job.run_out()
    assert result.stdout == "3\n"
    assert f"{script}:4: there is no variable 'nothing'" in result.stderr
