"""The tutorial's commands and its fix work as the page says."""

import os
import re
import shutil

from harness import PARLENS, ROOT, Run, execute

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


def test_the_tutorial(tmp_path):
    shutil.copy(ROOT / "examples" / "heat.c", tmp_path)
    env = {"PATH": f"{PARLENS.parent}:{os.environ['PATH']}"}
    output = ""
    for language, text in re.findall(r"(?ms)^```(sh|diff)\n(.*?)^```", PAGE):
        (tmp_path / "block").write_text(text)
        words = ["sh", "-e", "block"] if language == "sh" else ["patch", "heat.c", "block"]
        # The last block asserts a time, which a busy machine may miss.
        status = None if "parlens check" in text else 0
        output += execute(["timeout", 60, *words], status, cwd=tmp_path, env=env).stdout
    heat = re.compile(r"heat after .*")
    assert heat.findall(output) == heat.findall(PAGE)
    assert re.search(r"[01] of 1 assertion held", output)
    before, after = (Run(tmp_path / f"heat-{number}.parlens") for number in (1, 2))
    first = "SELECT name, line, ranks FROM findings WHERE why != 'shared_cores' LIMIT 1"
    assert before.tuples(first) == [("react", 51, "1")]
    assert "wait for it, most in MPI_Waitall (heat.c:33)" in before.report()
    reacting = (
        "SELECT DISTINCT rank FROM profile WHERE name = 'react' AND total_s > 0.01 ORDER BY 1"
    )
    assert (before.tuples(reacting), after.tuples(reacting)) == ([(1,)], [(0,), (1,)])
