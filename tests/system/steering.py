"""Starts jobs that can be steered, and talks to them."""

import contextlib
import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from harness import BUILD, PARLENS, Run, build, finish, parlens, start

TO_JSON = """
local function json(value)
  if type(value) == "string" then return (("%q"):format(value):gsub("\\n", "n")) end
  if value ~= value then return "NaN" end
  if math.type(value) == "float" then return ("%.17g"):format(value) end
  if type(value) ~= "table" then return value == nil and "null" or tostring(value) end
  local parts, is_list = {}, value[0] == nil and (value[1] ~= nil or next(value) == nil)
  for key, member in (is_list and ipairs or pairs)(value) do
    parts[#parts + 1] = (is_list and "" or ('"%s":'):format(key)) .. json(member)
  end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end
"""


def build_with_library(source, mpi=None, *flags, **options):
    found = (f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lparlens")
    return build(source, mpi, ("-O2", "-g", "-D_GNU_SOURCE", *flags, *found), **options)


@dataclass
class Job:
    path: Path
    process: Popen

    def do(self, script, **options):
        return parlens("steer", self.path, "-e", script, **options)

    def value(self, expression, before=""):
        text = self.do(f"{TO_JSON} {before} print(json({expression}))").stdout
        return json.loads(text.splitlines()[-1])

    def get(self, *names):
        return self.value("{" + ", ".join(f"get({json.dumps(name)})" for name in names) + "}")

    def refusal(self, script):
        result = self.do(script, status=2)
        [line] = result.stderr.splitlines()
        return line

    def end(self):
        """Waits for a job that has been let go."""
        result = finish(self.process)
        assert result.returncode == 0, result.stderr
        return Run(self.path, result.stdout, result.stderr)

    def run_out(self):
        self.do("resume()")
        return self.end()


@contextlib.contextmanager
def steered(directory, command, *flags, name="job", env=None, before=()):
    words = [*before, PARLENS, "run", "--no-report", "-o", name, *flags, "--", *command]
    with start(words, cwd=directory, env=env) as process:
        try:
            yield Job(directory / name, process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                finish(process)
