// Steers the plate of the examples from the Live page, and compares with `parlens steer`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compile, open, record, steer, tipAt, ways } from "./support.js";

function button(page, name) {
  return page.getByRole("button", { name, exact: true });
}

async function awaitStatus(page, text) {
  await page.locator("[data-state]", { hasText: text }).waitFor();
}

async function type(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function awaitValue(page, label, value) {
  const isSo = ([label, value]) =>
    document.querySelector(`input[aria-label="${label}"]`)?.value === value;
  await page.waitForFunction(isSo, [label, value]);
}

test("a job is steered from the Live page, and its snapshots outlast it", async (t) => {
  const ended = record(
    "field",
    4,
    [compile("../../examples/plate.c"), 32, 300, 0, 200],
    ["--pause", "--no-report"],
  );
  steer("field", "pause()");
  const address = await ways.served("field");
  const page = await open(t, address, "view=live");
  await awaitStatus(page, "Stopped at visit 1, at step");

  await page.locator("tr", { hasText: /^step/ }).getByRole("button", { name: "Plot" }).click();
  await page.locator('[data-points="1"]').waitFor();
  await page.getByLabel("Visits a step").fill("49");
  await button(page, "Step").click();
  await awaitValue(page, "step", "50");
  await page.locator('[data-points="50"]').waitFor();

  const map = page.locator('canvas[data-visit="50"]');
  const { width } = await map.boundingBox();
  const centre = (cell) => ((cell + 0.5) / 32) * width;
  const [element, value] = (await tipAt(map, centre(24), centre(21))).split(" = ");
  assert.equal(element, "u[21, 24]");
  assert(Number(value) > 1);
  assert(Math.abs(Number(value) / Number(steer("field", "print(get('u[21, 24]'))")) - 1) < 1e-6);
  await button(page, "Snapshot").click();

  await button(page, "Owners").click();
  const owners = page.getByRole("img", { name: "Owners" });
  assert.equal(await tipAt(owners, centre(3), centre(20)), "u[20, 3] is on rank 2");
  await page.mouse.down();
  await owners.hover({ position: { x: centre(6), y: centre(22) } });
  await page.mouse.up();
  await awaitValue(page, "Part", "20:23, 3:7");
  await button(page, "Table").click();
  await type(page, "21, 4", "12.5");
  await awaitValue(page, "21, 4", "12.5");
  assert.equal(steer("field", "print(get('u[21][4]'))"), "12.5\n");

  await type(page, "diffusion", "<img src=x onerror=injected=1>");
  assert.match(await page.getByRole("alert").innerText(), /takes a number, not the text '<img/);
  await type(page, "diffusion", "0.125");
  await awaitValue(page, "diffusion", "0.125");
  assert.equal(steer("field", "print(get('diffusion', 3))"), "0.125\n");

  await button(page, "Stop at NaN").click();
  await page.getByText("Watching u").waitFor();
  await button(page, "Resume").click();
  await page.getByText("u[24][8] is nan on rank 2, at visit 201").waitFor();
  await awaitStatus(page, /Stopped at visit 20\d/);

  steer("field", "unwatch() resume()");
  assert.equal(await ended, 0);
  await awaitStatus(page, "Ended after visit 300");
  const later = await open(t, address, "view=live");
  await later.getByText("32 × 32 elements in a snapshot, at visit 50.").waitFor();
});

test("a running job is followed, and paused", async (t) => {
  const ended = record(
    "endless",
    1,
    [compile("../../examples/plate.c"), 32, 2e9],
    ["--pause", "--no-report"],
  );
  steer("endless", "step() resume()");
  const page = await open(t, await ways.served("endless"), "view=live");
  const first = await page.locator("canvas").getAttribute("data-visit");
  await page.locator(`canvas:not([data-visit="${first}"])`).waitFor();
  await button(page, "Pause").click();
  await awaitStatus(page, "Stopped");
  await awaitValue(page, "step", steer("endless", "print(state().visit)").trim());
  await type(page, "step", "2000000000");
  await awaitValue(page, "step", "2000000000");
  await button(page, "Resume").click();
  assert.equal(await ended, 0);
});
