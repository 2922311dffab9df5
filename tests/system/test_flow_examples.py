"""The applications of examples/flow give their serial versions' answers; and the tutorial holds."""

import re
import shutil
import sys

import pytest
from harness import BUILD, ROOT, execute, launch

import flow

sys.path.append(str(ROOT / "bench"))
import flow_inputs  # noqa: E402

EXAMPLES = ROOT / "examples" / "flow"
ARGUMENTS = {
    "sequences": lambda directory: flow_inputs.write_proteins(directory, 300, 60),
    "convolution": lambda directory: [flow_inputs.write_image(directory, 131, 45), "out.pgm", 5],
    "gauss": lambda _: [123],
    "sparse": lambda directory: [flow_inputs.write_laplacian(directory, 23)],
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_each_version_gives_the_serial_answer(tmp_path, name):
    arguments = ARGUMENTS[name](tmp_path)
    image = tmp_path / "out.pgm"

    def answer(command):
        image.write_bytes(b"")
        text = execute([*command, *arguments], cwd=tmp_path).stdout
        # Sums over blocks are rounded in another order.
        if name == "sparse":
            return pytest.approx([float(n) for n in re.findall(r"[\d.]+", text)], rel=1e-9)
        return text, image.read_bytes()

    def build(version, compiler="gcc"):
        return flow.build(EXAMPLES / name / f"{version}.c", compiler=compiler)

    serial = answer([build("serial")])
    serial = getattr(serial, "expected", serial)
    assert any(serial)
    assert answer(launch("mpich", 3, build("mpi", "mpicc.mpich"))) == serial
    for way in (None, 1, 1), (None, 1, 13), ("openmpi", 2, 1), ("mpich", 3, 2):
        assert answer(flow.command(way, build("flow"))) == serial, way


def test_the_serial_answers_are_right(tmp_path):
    def run(name, *words):
        return execute([flow.build(EXAMPLES / name / "serial.c"), *words], cwd=tmp_path).stdout

    assert float(run("gauss", 123).split()[-1]) < 1e-10
    # Each entry of the solution for a 2 x 2 grid is 1/2.
    assert float(run("sparse", flow_inputs.write_laplacian(tmp_path, 2)).split()[-1]) == 2
    (tmp_path / "query").write_text(">q\nACDEFGHIKLMN\n")
    (tmp_path / "library").write_text(">gap\nWACDEFGWW\nhiklmn\n>part\nWWDEFW\n")
    # Twelve matches and a gap of two; and three matches.
    assert run("sequences", "query", "library") == "2 sequences\n    46 gap\n    15 part\n"
    (tmp_path / "dot.pgm").write_bytes(b"P5 9 9 255\n" + bytes(40) + b"\xfa" + bytes(40))
    run("convolution", "dot.pgm", "out.pgm", 1)
    assert (tmp_path / "out.pgm").read_bytes()[-45:-36] == bytes([2, 4, 6, 8, 10, 8, 6, 4, 2])


def test_the_library_is_usable_without_the_rest(tmp_path):
    """It is found through pkg-config and CMake, in a tree that was moved."""
    prefix = tmp_path / "moved"
    for part in "include/parlens_flow*", "lib/libparlens-flow*", "lib/*/*-flow*", "lib/cmake/*/*":
        for path in BUILD.glob(part):
            (prefix / path.relative_to(BUILD)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, prefix / path.relative_to(BUILD))
    env = {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = execute(["pkg-config", "--cflags", "--libs", "parlens-flow"], env=env).stdout.split()
    execute(["clang", EXAMPLES / "figure3.c", "-o", "figure3", *flags], cwd=tmp_path)
    assert str(prefix) in execute(["ldd", "figure3"], cwd=tmp_path).stdout
    assert execute(launch("mpich", 2, "./figure3"), cwd=tmp_path).stdout == "42\n"
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(a C)\nfind_package(Parlens REQUIRED)\n"
        f"add_executable(a {EXAMPLES}/figure3.c)\ntarget_link_libraries(a Parlens::flow)\n"
    )
    execute(["cmake", "-B", "made", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=tmp_path)
    execute(["cmake", "--build", "made"], cwd=tmp_path)
    assert execute([tmp_path / "made" / "a"]).stdout == "42\n"


def test_the_tutorial_prints_what_it_says(tmp_path):
    page = (ROOT / "docs" / "flow.md").read_text()
    programs = re.findall(r"```c\n(#include.*?)```.*?It prints `(.*?)`", page, re.DOTALL)
    assert len(programs) == 3
    for number, (text, output) in enumerate(programs):
        source = tmp_path / f"tutorial{number}.c"
        source.write_text(text)
        assert execute([flow.build(source)]).stdout == output + "\n"
