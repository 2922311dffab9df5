// Runs of other sorts: deadlocked, several, still going, and of many ranks.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as support from "./support.js";

const { assertFigure, assertShows, awaitState, cell, open, query, stat, value, ways } = support;
const story = support.compile("viewer/story.c");

test("a deadlock is drawn, with the stacks", async (context) => {
  const command = [support.compile("problems/message_hangs.c"), "ring_with_a_bystander"];
  assert.equal(await support.record("hang", 4, command, ["--hang-after", "0.5"]), 124);
  const [{ line }] = query("hang", "SELECT * FROM problems WHERE kind = 'deadlock'");
  for (const addressOf of Object.values(ways)) {
    const page = await open(context, await addressOf("hang"));
    await page.getByRole("link", { name: "See the problems" }).click();
    await awaitState(page, "view", "problems");
    const arrows = await page
      .locator("figure.graph path")
      .evaluateAll((paths) =>
        paths.map((path) => path.getAttribute("aria-label").replaceAll("rank ", "")),
      );
    assert.deepEqual(arrows.sort(), ["0 → 1", "1 → 2", "2 → 0", "3 → 0"]);
    const stacks = await page.locator(".stacks").innerText();
    assert.match(stacks, new RegExp(`rank 3[^]*:${line}\\s+ranks 0-2`));
    await page.locator("figure.graph .at-fault").first().click();
    await awaitState(page, "line", line);
    assert.match(await page.locator(".line[aria-selected=true]").innerText(), /@deadlock/);
  }
});

test("runs are shown side by side, and compared", async (context) => {
  const runs = { two: 2, three: 3 };
  for (const [run, ranks] of Object.entries(runs))
    assert.equal(await support.record(run, ranks, [story]), 0);
  for (const addressOf of Object.values(ways)) {
    const page = await open(context, await addressOf(...Object.keys(runs)));
    assert.deepEqual(await stat(page, "Ranks").allInnerTexts(), ["2", "3"]);
    await page.getByRole("link", { name: "Compare" }).click();
    await awaitState(page, "view", "compare");
    for (const [i, [run, ranks]] of Object.entries(runs).entries()) {
      const time = value(run, "SELECT wall_s - overhead_s FROM run");
      await assertShows(cell(page.getByLabel("Runs"), run, "time"), time);
      const waiting = value(run, "SELECT total(self_s) FROM profile WHERE name = 'MPI_Waitall'");
      await assertShows(cell(page, "MPI_Waitall", `run${i}`), waiting / ranks);
    }
  }
});

test("a running job is followed to its end", async (context) => {
  const stop = join(support.scratch, "stop");
  const job = support.record("live", 2, [story, stop]);
  context.after(() => writeFileSync(stop, ""));
  const hasBegun = () => {
    try {
      return value("live", "SELECT total(calls) FROM profile WHERE name = 'MPI_Waitall'") > 1;
    } catch {
      return false;
    }
  };
  while (!existsSync(join(support.scratch, "live")) || !hasBegun())
    assert.equal(await Promise.race([job, sleep(100, "running")]), "running");
  const page = await open(context, await ways.served("live"), "view=profile&find=Waitall");
  assert.equal(await page.locator("header .ending").innerText(), "running, followed live");
  const calls = page.locator("td[data-column=calls]");
  await calls.filter({ hasNotText: new RegExp(`^${await calls.innerText()}$`) }).waitFor();
  writeFileSync(stop, "");
  assert.equal(await job, 0);
  await page.locator("header .ending").waitFor({ state: "detached" });
  await support.settle(page);
  await assertShows(
    calls,
    value("live", "SELECT sum(calls) FROM profile WHERE name = 'MPI_Waitall'"),
  );
});

test("1,024 ranks get a heat map, blocks of traffic, and a row each", async (context) => {
  support.execute(join(support.BUILD, "tests", "write-stencil"), "wide", 1024, 20);
  const page = await open(context, await ways.served("wide"), "view=balance");
  const [most] = query("wide", "SELECT rank, computing_s FROM threads ORDER BY 2 DESC LIMIT 1");
  assert.equal(await page.locator(".heat [data-member]").count(), 1024);
  await assertShows(stat(page, "Most"), most.computing_s);
  const member = page.locator(`[data-member="rank ${most.rank}"]`);
  assertFigure((await support.tipAt(member, 3, 3)).split(": ")[1], most.computing_s);

  await page.getByRole("link", { name: "Traffic" }).click();
  await awaitState(page, "view", "traffic");
  const hint = await page.getByLabel("From rank to rank").locator(".hint").first().innerText();
  assertFigure(hint.split(" ")[0], value("wide", "SELECT sum(messages) FROM traffic"));
  assert.match(hint, /A cell is 4 × 4 ranks/);

  await page.getByRole("link", { name: "Timeline" }).click();
  await awaitState(page, "view", "timeline");
  const canvas = page.getByLabel("Timeline");
  const [left, , top, bottom] = (await canvas.getAttribute("data-area")).split(",").map(Number);
  assert.match(await support.tipAt(canvas, left + 50, top + 1), /rank [0-3]:/);
  assert.match(await support.tipAt(canvas, left + 50, bottom - 1), /rank 102[0-3]:/);
});

test("the user's own metrics are shown", async (context) => {
  assert.equal(await support.record("own", 2, [story]), 0);
  const sql =
    "SELECT '<img src=x onerror=injected=1>' AS who, sum(waiting_s) AS lost_s FROM threads";
  writeFileSync(join(support.scratch, "own.sql"), `CREATE VIEW "my <b>waits" AS ${sql};`);
  const [{ who, lost_s }] = query("own", sql);
  for (const addressOf of Object.values(ways)) {
    const page = await open(context, await addressOf("own", "--metrics=own.sql"));
    const card = page.locator("section", { hasText: "my <b>waits" }).last();
    await assertShows(cell(card, who, "lost_s"), lost_s);
  }
});
