// Usage: node visit.js PARLENS RUN. Times one visit to a run in Chromium, and prints JSON.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [parlens, run] = process.argv.slice(2);
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });

/** In the page: the milliseconds from a change of the view to the frame that has all of it. */
async function timeChange(state) {
  const start = performance.now();
  history.pushState(null, "", `#${state}`);
  dispatchEvent(new PopStateEvent("popstate"));
  const isBusy = () => document.querySelector("[aria-busy=true]");
  await new Promise((done) => setTimeout(done));
  while (isBusy()) await new Promise((done) => setTimeout(done, 1));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  if (document.querySelector(".empty, .alarm")) throw new Error(`${state} shows nothing`);
  return isBusy()
    ? performance.now() - start + (await timeChange(state))
    : performance.now() - start;
}

const start = performance.now();
const server = spawn(parlens, ["view", "--no-browser", run]);
try {
  const [address] = await once(createInterface(server.stdout), "line");
  await page.goto(address);
  for (const part of ["article.finding", "[data-activity]", '[aria-label="Busiest functions"]'])
    await page.waitForFunction((part) => document.querySelector(part), part);
  const firstScreen = performance.now() - start;

  const views = {};
  for (const view of ["profile", "balance", "traffic", "timeline"])
    views[view] = await page.evaluate(timeChange, `view=${view}`);
  const canvas = page.getByLabel("Timeline");
  const length = Number((await canvas.getAttribute("data-view")).split(":")[1]);
  const [zooms, sharpenings] = [{}, []];
  for (const [rows, state] of Object.entries({ all: "", tall: "&height=20&scroll=9000" })) {
    await page.evaluate(timeChange, `view=timeline${state}`);
    await page.waitForFunction(() => !document.querySelector("[data-draft]"));
    for (let width = Math.floor(length / 2); width > 1000; width = Math.floor(width / 2)) {
      const from = Math.floor(Math.random() * (length - width));
      const zoom = `${from}:${from + width}`;
      const time = await page.evaluate(timeChange, `view=timeline&zoom=${zoom}${state}`);
      if ((await canvas.getAttribute("data-view")) !== zoom) throw new Error(`no zoom to ${zoom}`);
      (zooms[rows] ??= []).push(time);
      const drafted = performance.now();
      await page.waitForFunction(() => !document.querySelector("[data-draft]"));
      if (!state) sharpenings.push(time + performance.now() - drafted);
    }
  }
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1];
  console.log(JSON.stringify({ firstScreen, views, zooms, sharpenings, serverBytes: 1024 * peak }));
} finally {
  server.kill();
  await browser.close();
}
