// Records real runs, opens them in Chromium, and compares what is shown with `parlens query`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const ROOT = resolve(new URL("../..", import.meta.url).pathname);
const { PARLENS_BUILD, ...inherited } = process.env;
export const BUILD = resolve(PARLENS_BUILD ?? join(ROOT, "build"));
const PARLENS = join(BUILD, "bin", "parlens");
export const scratch = mkdtempSync(join(tmpdir(), "parlens-web-"));

const options = {
  cwd: scratch,
  encoding: "utf8",
  stdio: ["ignore", "pipe", "pipe"],
  env: {
    ...inherited,
    OMPI_ALLOW_RUN_AS_ROOT: "1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
    OMPI_MCA_rmaps_base_oversubscribe: "1",
    OMPI_MCA_odls_base_sigkill_timeout: "0",
    OMPI_MCA_pml: "ob1",
    OMPI_MCA_btl: "self,vader",
  },
};

const executablePath = process.env.PATH.split(":")
  .map((directory) => join(directory, "chromium"))
  .find(existsSync);
assert(executablePath, "these tests need chromium on PATH");
const browser = await chromium.launch({ executablePath });
const servers = [];

after(async () => {
  await browser.close();
  for (const server of servers) server.kill();
  rmSync(scratch, { recursive: true });
});

export function execute(program, ...words) {
  return execFileSync(program, words.map(String), { ...options, timeout: 90_000 });
}

export function steer(run, script) {
  return execute(PARLENS, "steer", run, "-e", script);
}

export function rowsOf(...words) {
  return JSON.parse(execute(PARLENS, ...words, "--format", "json"));
}

export function query(run, sql) {
  return rowsOf("query", run, sql);
}

export function value(run, sql) {
  return Object.values(query(run, sql)[0])[0];
}

export function programFile(source) {
  return join(ROOT, "tests", "programs", source);
}

export function compile(source) {
  const program = join(scratch, basename(source, ".c"));
  const flags = [
    "-O2",
    "-g",
    "-fno-optimize-sibling-calls",
    `-I${BUILD}/include`,
    `-L${BUILD}/lib`,
  ];
  execute("mpicc.openmpi", programFile(source), "-o", program, ...flags, "-lparlens", "-lm");
  return program;
}

/** The number and text of the line that ends in a comment with "@mark". */
export function markedLine(source, mark) {
  const lines = readFileSync(programFile(source), "utf8").split("\n");
  const index = lines.findIndex((line) => line.includes(`/* @${mark} */`));
  return { number: index + 1, text: lines[index] };
}

/** Resolves to the job's status. */
export async function record(run, ranks, command, flags = []) {
  const job = ["timeout", "-k", "5", "80", "mpirun.openmpi", "-n", `${ranks}`, ...command];
  const words = ["run", "-o", run, ...flags, "--", ...job];
  const [status] = await once(spawn(PARLENS, words, { ...options, stdio: "ignore" }), "exit");
  return status;
}

/** Both give an address. */
export const ways = {
  async served(...runs) {
    const server = spawn(PARLENS, ["view", "--no-browser", ...runs], options);
    servers.push(server);
    for await (const line of createInterface(server.stdout)) return line;
    assert.fail(`parlens view failed: ${server.stderr.read()}`);
  },
  async "as a file"(...runs) {
    const file = join(scratch, `${runs.join("+")}.html`);
    execute(PARLENS, "view", ...runs, "--html", file);
    return pathToFileURL(file).href;
  },
};

/** Waits until nothing has been loading for several frames. */
export async function settle(page) {
  await page.waitForSelector("main");
  await page.evaluate(async () => {
    for (let calm = 0; calm < 4;) {
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      calm = document.querySelector("[aria-busy=true]") ? 0 : calm + 1;
    }
  });
}

/** The test fails if the page throws, runs the program's text, or loads from elsewhere. */
export async function open(test, address, state = "", settings = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...settings });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => {
    if (!request.url().startsWith(address)) faults.push(`loaded ${request.url()}`);
  });
  test.after(async () => {
    const isInjected = await page.evaluate(() => "injected" in window);
    await page.close();
    assert.deepEqual({ faults, isInjected }, { faults: [], isInjected: false });
  });
  await page.goto(`${address}#${state}`);
  await settle(page);
  return page;
}

/** Waits for the URL, which follows a change a little later. */
export async function awaitState(page, key, expected) {
  const isSo = ([key, expected]) =>
    new URLSearchParams(location.hash.slice(1)).get(key) === expected;
  await page.waitForFunction(isSo, [key, expected === null ? null : `${expected}`]);
  await settle(page);
}

const UNITS = { ms: 1e-3, µs: 1e-6, ns: 1e-9, "%": 0.01, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

/** The text is `expected`, rounded to the digits that it has. An empty one is 0. */
export function assertFigure(text, expected) {
  const parts = /^([\d,]*(?:\.(\d+))?) ?(\S*)$/.exec(text.trim());
  assert(parts, `"${text}" is no figure`);
  const [, number, decimals = "", unit] = parts;
  const scale = UNITS[unit] ?? 1;
  const margin = number ? 0.501 * 10 ** -decimals.length * scale : 1e-9;
  const difference = Math.abs(Number(number.replaceAll(",", "")) * scale - expected);
  assert(difference <= margin, `"${text}" is shown for ${expected}`);
}

export async function assertShows(locator, expected) {
  assertFigure(await locator.innerText(), expected);
}

export function stat(page, label) {
  return page.locator(`[data-stat="${label}"] b`);
}

export function cell(within, rowText, column) {
  return within.locator("tbody tr", { hasText: rowText }).locator(`[data-column=${column}]`);
}

/** The text of the tooltip at that place in the element. */
export async function tipAt(locator, x, y) {
  await locator.hover({ position: { x, y } });
  await settle(locator.page());
  return locator.page().locator("[role=tooltip]").innerText();
}
