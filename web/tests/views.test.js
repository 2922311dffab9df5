// Every view of one real run, from the server and from the file.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as support from "./support.js";

const { assertFigure, assertShows, awaitState, cell, settle, stat, tipAt } = support;
const SOURCE = "viewer/story.c";
const MARKUP = "<img src=x onerror='window.injected = 1'>";
const RUN = "story.parlens";
const query = (sql) => support.query(RUN, sql);
const value = (sql) => support.value(RUN, sql);
const lineOf = (mark) => support.markedLine(SOURCE, mark);

assert.equal(await support.record(RUN, 3, [support.compile(SOURCE)]), 0);

async function overview(page) {
  const [run] = query("SELECT * FROM run");
  await assertShows(stat(page, "Run time"), run.wall_s);
  await assertShows(stat(page, "Ranks"), 3);
  for (const { name, value } of query("SELECT * FROM efficiency")) {
    const factor = page.locator(`[data-factor=${name}] .number`);
    await assertShows(name === "parallel" ? stat(page, "Parallel efficiency") : factor, value);
  }
  const all = "computing_s + waiting_s + transferring_s + synchronising_s + io_s + asleep_s";
  for (const activity of ["computing", "waiting"])
    await assertShows(
      page.locator(`[data-activity=${activity}] .number`),
      value(`SELECT total(${activity}_s) / total(${all}) FROM threads WHERE is_worker`),
    );
  const findings = query("SELECT * FROM findings ORDER BY position");
  const cards = await page.locator("article.finding").all();
  assert.equal(cards.length, findings.length);
  for (const [i, card] of cards.entries())
    await assertShows(card.locator(".gain small"), findings[i].gain_s);
}

async function evidence(page) {
  const [{ position, name, line }] = query("SELECT * FROM findings WHERE why = 'imbalance'");
  await page
    .locator("article.finding .gain")
    .nth(position - 1)
    .click();
  await awaitState(page, "view", "balance");
  assert.equal(await page.locator("aside h2").innerText(), name);
  assert.equal(
    await page.locator(".line[aria-selected=true]").getAttribute("data-line"),
    `${line}`,
  );
  assert.equal(await page.locator("[data-stat=Most] small").innerText(), "rank 1");
  await page.goBack();
  await page.waitForSelector("article.finding");
}

async function flat(page) {
  const sum = (column, name, where = "1") =>
    value(`SELECT total(${column}) FROM profile WHERE name = '${name}' AND ${where}`);
  await assertShows(cell(page, "MPI_Waitall", "self"), sum("self_s", "MPI_Waitall"));
  await assertShows(cell(page, "MPI_Waitall", "calls"), 60);
  await assertShows(
    cell(page, "MPI_Waitall", "waiting"),
    value("SELECT total(wait_s) FROM waits WHERE name = 'MPI_Waitall'"),
  );
  await assertShows(cell(page, /assemble/, "total").first(), sum("total_s", "assemble"));
  assert.equal(await cell(page, MARKUP, "name").innerText(), MARKUP);

  await page.getByRole("button", { name: "Calls", exact: true }).click();
  await awaitState(page, "sort", "calls");
  const calls = (await page.locator("td[data-column=calls]").allInnerTexts()).map(Number);
  assert.deepEqual(
    calls,
    calls.toSorted((a, b) => b - a),
  );
  assert.equal(calls[0], 60);

  await page.getByLabel("Ranks").fill("0,2");
  await awaitState(page, "ranks", "0,2");
  await assertShows(cell(page, "MPI_Waitall", "self"), sum("self_s", "MPI_Waitall", "rank != 1"));

  await page.getByLabel("Search").fill("isend");
  await page.getByLabel("Metric").selectOption("sent");
  await awaitState(page, "metric", "sent");
  await assertShows(page.locator("td[data-column=self]"), 2 * 20 * 4096);
}

async function phaseAndCounter(page) {
  await page.getByLabel("Phase").selectOption("output");
  await awaitState(page, "phase", "output");
  assert.equal(await cell(page, "MPI_Waitall", "self").count(), 0);
  await assertShows(cell(page, "MPI_Send", "calls"), 2);
  await page.getByLabel("Phase").selectOption("Whole run");
  await page.getByLabel("Metric").selectOption("cells");
  await awaitState(page, "metric", "counter:cells");
  await assertShows(
    page.locator("td[data-column=self]").first(),
    value("SELECT total(value) FROM counters WHERE counter = 'cells'"),
  );
}

async function tree(page) {
  const total = (name) => value(`SELECT total(total_s) FROM profile WHERE name = '${name}'`);
  await assertShows(cell(page, "assemble", "total"), total("assemble"));
  await assertShows(cell(page, "MPI_Waitall", "total"), total("MPI_Waitall"));
  await page.getByLabel("Callees of exchange").click();
  await cell(page, "MPI_Waitall", "total").waitFor({ state: "detached" });
}

async function flame(page) {
  const share = value("SELECT total(total_s * (name = 'assemble')) / total(self_s) FROM profile");
  const box = page.locator(".flame div", { hasText: "assemble" });
  const width = () => box.evaluate((element) => parseFloat(element.style.width) / 100);
  assert(Math.abs((await width()) - share) < 1e-4, `${await width()} for ${share}`);
  await box.dblclick();
  await page.getByRole("button", { name: "Show all" }).waitFor();
  assert.equal(await width(), 1);
}

async function structure(page) {
  const [loop] = query(
    "SELECT name, total(total_s) AS total_s, total(bytes_sent) AS sent FROM structure " +
      "WHERE kind = 'loop' GROUP BY node_id ORDER BY sent DESC LIMIT 1",
  );
  assert.equal(loop.sent, 20 * (3 * 4096 + 4));
  await assertShows(cell(page, loop.name, "total").first(), loop.total_s);
  await assertShows(cell(page, loop.name, "sent").first(), loop.sent);
}

async function source(page) {
  const { number, text } = lineOf("wait");
  await cell(page, "MPI_Waitall", "name").click();
  await awaitState(page, "line", number);
  const line = page.locator(`aside [data-line="${number}"]`);
  assert.equal(await line.locator("code").textContent(), text);
  const sum = (column, table) =>
    value(`SELECT total(${column}) FROM ${table} WHERE name = 'MPI_Waitall'`);
  await assertShows(line.locator("[data-column=time_s]"), sum("self_s", "profile"));
  await assertShows(line.locator("[data-column=wait_s]"), sum("wait_s", "waits"));
  await page.locator("aside .code").evaluate((element) => element.scrollTo(0, 0));
  assert.match(await page.locator('aside [data-line="2"]').innerText(), /<\/script><img src=x/);
}

async function balance(page) {
  await page.getByLabel("Across ranks").selectOption("assemble");
  await awaitState(page, "item", "assemble");
  const rows = query(
    "SELECT rank, total(total_s) AS time FROM profile WHERE name = 'assemble' GROUP BY rank",
  );
  assert.equal(await page.locator("[data-member]").count(), 3);
  for (const { rank, time } of rows)
    await assertShows(page.locator(`[data-member="rank ${rank}"] .number`), time);
  await assertShows(stat(page, "Mean"), rows.reduce((sum, { time }) => sum + time, 0) / 3);
}

async function traffic(page) {
  const assertMatrix = async (where) => {
    const canvas = page.getByLabel("Traffic from rank to rank");
    for (const [from, to] of [
      [0, 1],
      [1, 0],
      [2, 0],
    ]) {
      const [sums] = query(
        "SELECT total(messages) AS messages, total(bytes) AS bytes FROM traffic " +
          `WHERE origin = ${from} AND target = ${to} AND ${where}`,
      );
      const tip = await tipAt(canvas, 100 + 96 * to, 100 + 96 * from);
      const [, pair, messages, bytes] = /(.*): (\d+) messages?, (.*)/.exec(tip);
      assert.equal(pair, `rank ${from} → rank ${to}`);
      assertFigure(messages, sums.messages);
      assertFigure(bytes, sums.bytes);
    }
  };
  await assertMatrix("1");
  await page.getByLabel("Kind").selectOption("send");
  await cell(page.getByLabel("By size"), "4 KiB", "size").first().click();
  await awaitState(page, "size", 4096);
  await assertMatrix("size_class = 4096");
  await page.getByRole("button", { name: /^Only up to/ }).click();
  await cell(page.getByLabel("By call site"), "MPI_Send", "messages").click();
  await awaitState(page, "site", `story.c:${lineOf("result").number}`);
  await assertMatrix("path LIKE '%MPI_Send'");
}

async function geometryOf(canvas) {
  const [from, to] = (await canvas.getAttribute("data-view")).split(":").map(Number);
  const [left, right, top, bottom, row] = (await canvas.getAttribute("data-area")).split(",");
  const xOf = (seconds) => +left + ((seconds * 1e9 - from) * (right - left)) / (to - from);
  return { from, to, xOf, yOf: (rank) => +top + (rank + 0.5) * row, bottom: +bottom };
}

async function timeline(page) {
  const canvas = page.getByLabel("Timeline");
  const [wait] = query(
    "SELECT * FROM events WHERE name = 'MPI_Waitall' AND rank = 2 ORDER BY start_s - end_s LIMIT 1",
  );
  const length = wait.end_s - wait.start_s;
  const zoom = [wait.start_s - length, wait.end_s + length].map((end) => Math.round(end * 1e9));
  await page.evaluate((zoom) => (location.hash += `&zoom=${zoom}`), zoom.join(":"));
  await awaitState(page, "zoom", zoom.join(":"));
  const { xOf, yOf, bottom } = await geometryOf(canvas);
  const x = xOf(wait.start_s) + 3;
  const tip = await tipAt(canvas, x, yOf(2));
  assert.match(tip, new RegExp(`^MPI_Waitall story.c:${lineOf("wait").number}`));
  assert.match(tip, /main › .*exchange/);
  assertFigure(/ from (.*)/.exec(tip)[1], wait.start_s);
  assert.match(tip, /waiting for rank 1 \(late sender\)/);
  assert.doesNotMatch(await tipAt(canvas, x - 8, yOf(2)), /^MPI_Waitall/);
  assert(Number(await canvas.getAttribute("data-arrows")) >= 1);
  const tracks = [await tipAt(canvas, x, bottom + 20), await tipAt(canvas, x, bottom + 66)];
  assert.match(tracks.join(), /cells: /);
  assert.match(tracks.join(), /MiB/);
  await canvas.dblclick({ position: { x, y: yOf(2) } });
  await awaitState(page, "line", lineOf("wait").number);
  const { from, to } = await geometryOf(canvas);
  assert(from > zoom[0] && from < wait.start_s * 1e9 && to < zoom[1]);
}

async function layers(page) {
  const picture = () => page.getByLabel("Timeline").evaluate((canvas) => canvas.toDataURL());
  const seen = new Set([await picture()]);
  for (const label of ["Messages", "Critical path", "Memory and counters"]) {
    await page.getByLabel(label).uncheck();
    await settle(page);
    seen.add(await picture());
  }
  assert.equal(seen.size, 4);
}

async function gestures(page) {
  const canvas = page.getByLabel("Timeline");
  const whole = await geometryOf(canvas);
  assert(Math.abs(whole.to / 1e9 - value("SELECT wall_s FROM run")) < 1e-6);
  const after = async (gesture) => {
    await gesture;
    await settle(page);
    const { from, to } = await geometryOf(canvas);
    return [from, to].map((end) => Math.round((100 * end) / whole.to));
  };
  assert.deepEqual(await after(page.keyboard.press("w")), [25, 75]);
  assert.deepEqual(await after(page.keyboard.press("d")), [35, 85]);
  assert.deepEqual(await after(page.keyboard.press("0")), [0, 100]);
  const at = (share) => ({ x: whole.xOf((share * whole.to) / 1e9), y: whole.yOf(0) });
  await canvas.hover({ position: at(0.8) });
  assert.deepEqual(await after(page.mouse.wheel(0, -300 * Math.LN2)), [40, 90]);
  const drag = canvas.dragTo(canvas, { sourcePosition: at(0.2), targetPosition: at(0.6) });
  assert.deepEqual(await after(drag), [20, 70]);
  await awaitState(page, "zoom", await canvas.getAttribute("data-view"));
  assert.deepEqual(await after(page.reload()), [20, 70]);
}

async function whatIf(page) {
  const predict = (...words) => support.rowsOf("whatif", RUN, ...words)[0];
  const doubled = predict("--speedup", "assemble=2");
  await assertShows(stat(page, "Now"), doubled.measured_s);
  await assertShows(stat(page, "Predicted"), doubled.predicted_s);
  await assertShows(stat(page, "Or spread evenly"), predict("--balance", "assemble").predicted_s);
  await page.getByLabel("Speed-up", { exact: true }).press("End");
  await awaitState(page, "speedup", Infinity);
  await assertShows(stat(page, "Predicted"), predict("--zero", "assemble").predicted_s);
}

async function race(page) {
  const calls = query("SELECT * FROM problems");
  assert(calls.length && calls.every(({ kind }) => kind === "message_race"));
  const text = await page.locator("ul.calls").innerText();
  for (const { name, line } of calls) assert.match(text, new RegExp(`${name} .*story.c:${line}`));
  assert(await page.locator("figure.graph path[aria-label$='→ rank 0']").count());
}

async function themes(page) {
  const look = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await look();
  await page.getByRole("button", { name: "Dark theme" }).click();
  await awaitState(page, "theme", "dark");
  await page.reload();
  await settle(page);
  assert.notEqual(await look(), light);
}

async function emptyStates(page) {
  assert.match(await page.locator(".empty").innerText(), /No function, call or file has “zzz”/);
  await page.getByLabel("Ranks").fill("7");
  await awaitState(page, "ranks", 7);
  assert.match(await page.locator(".filters").innerText(), /the last rank is 2/);
  await page.getByRole("link", { name: "Traffic" }).click();
  await settle(page);
  assert.match(await page.locator(".empty").innerText(), /The chosen ranks and time have no sends/);
}

const CASES = [
  ["the overview has the tables' figures", "", overview],
  ["a finding leads to its evidence", "", evidence],
  ["the flat profile is sorted, searched and restricted", "view=profile", flat],
  ["the profile of a phase, and of a counter", "view=profile", phaseAndCounter],
  ["the call tree", "view=profile&mode=tree", tree],
  ["the flame graph", "view=profile&mode=flame", flame],
  ["routines and loops", "view=profile&mode=structure", structure],
  ["a selection shows its line, with time and waiting", "view=profile", source],
  ["the balance of a function", "view=balance", balance],
  ["the traffic matrix and its filters", "view=traffic", traffic],
  ["the timeline has a wait where the events have it", "view=timeline&open=none", timeline],
  ["each layer of the timeline is drawn", "view=timeline", layers],
  ["the timeline follows keys and mouse", "view=timeline", gestures],
  ["the slider agrees with whatif", "view=whatif&item=assemble", whatIf],
  ["a race", "view=problems", race],
  ["the theme is in the address", "", themes],
  ["an empty view says why", "view=profile&find=zzz", emptyStates],
];

for (const [way, addressOf] of Object.entries(support.ways)) {
  describe(way, async () => {
    const address = await addressOf(RUN);
    for (const [title, state, check] of CASES)
      test(title, async (context) => check(await support.open(context, address, state)));
  });
}
