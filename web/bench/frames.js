// Usage: node frames.js PARLENS RUN ROUNDS. Prints the Live page's frames a second in each round.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [parlens, run, rounds] = process.argv.slice(2);
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });

/** In the page. Only a picture of a later visit counts. */
async function countFrames(canvas) {
  const visits = new Set();
  const observer = new MutationObserver(() => visits.add(canvas.dataset.visit));
  const start = performance.now();
  observer.observe(canvas, { attributeFilter: ["data-visit"] });
  await new Promise((done) => setTimeout(done, 2000));
  observer.disconnect();
  return (1000 * visits.size) / (performance.now() - start);
}

const server = spawn(parlens, ["view", "--no-browser", run]);
try {
  const [address] = await once(createInterface(server.stdout), "line");
  await page.goto(`${address}#view=live`);
  const rates = [];
  while (rates.length < Number(rounds))
    rates.push(await page.getByRole("img", { name: "Heat map" }).evaluate(countFrames));
  console.log(JSON.stringify(rates));
} finally {
  server.kill();
  await browser.close();
}
