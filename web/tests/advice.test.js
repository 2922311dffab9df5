// The advisor's page, compared with `parlens report advice`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  awaitState,
  BUILD,
  execute,
  markedLine,
  open,
  programFile,
  rowsOf,
  ways,
} from "./support.js";

const SOURCE = "advice/stages.c";
const PARLENS = join(BUILD, "bin", "parlens");

function measure(run, size, ...compiler) {
  execute(...compiler, "-O2", "-g", programFile(SOURCE), "-o", `${run}-program`, "-lm");
  execute(PARLENS, "run", "-o", run, "--", `./${run}-program`, size);
}

measure("advised", 2000, PARLENS, "cc", "--advise", "--", "clang-19");
measure("ordinary", 200000, "gcc");

for (const [way, show] of Object.entries(ways)) {
  test(`advice stands beside the measured timeline, ${way}`, async (t) => {
    const page = await open(t, await show("advised", "ordinary"));
    await page.getByLabel("Cores").selectOption("4");
    await awaitState(page, "cores", 4);
    const loops = rowsOf("report", "advised", "advice", "--measured", "ordinary", "--cores", 4);
    const speedup = await page.locator('[data-stat="Predicted speed-up"] b').innerText();
    assert.equal(speedup, loops[0].program_speedup.toFixed(2));
    const shown = await page.locator(".counsel").allInnerTexts();
    assert.deepEqual(shown.sort(), loops.map(({ advice }) => advice).sort());
    assert.ok((await page.locator(".histogram rect").count()) > 100);
    assert.ok(await page.locator(".pane.timeline canvas").first().isVisible());
    await page.locator(".counsel").first().click();
    await awaitState(page, "line", markedLine(SOURCE, "slow").number);
  });
}
