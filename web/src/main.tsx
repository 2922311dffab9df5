import { render } from "preact";
import { App } from "./app";
import { storedRuns } from "./data/file";
import { servedRuns } from "./data/server";
import "./style/all.css";
import { messageOf } from "./ui/answer";
import { Empty } from "./ui/parts";

const root = document.getElementById("app") ?? document.body;
const data = document.getElementById("data");

function explain(error: unknown): void {
  const why = data ? "The file is cut short or damaged, or the browser is from before 2023." : "";
  render(<Empty title="The run cannot be shown">{why || messageOf(error)}</Empty>, root);
}

(data ? storedRuns(data.textContent ?? "") : servedRuns()).then(
  (sources) => render(<App sources={sources} />, root),
  explain,
);
