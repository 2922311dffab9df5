// The top line: which run this is, and the theme.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RunRow } from "./data/facts";
import type { Source } from "./data/source";
import { baseName, plural, seconds } from "./format";
import type { Scene } from "./model/scene";
import { adjust, go } from "./state";
import { Menu, type Choices } from "./ui/parts";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Sets the theme before the views draw with it, and returns whether it is dark. */
export function useTheme(chosen: string | undefined): boolean {
  const [isSystemDark, setSystemDark] = useState(prefersDark.matches);
  useEffect(() => prefersDark.addEventListener("change", (e) => setSystemDark(e.matches)), []);
  const isDark = chosen ? chosen === "dark" : isSystemDark;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  return isDark;
}

/** Base names, unless those do not tell the runs apart. */
export function runLabels(sources: Source[]): string[] {
  const names = sources.map(({ name }) => baseName(name).replace(/\.parlens$/, ""));
  return new Set(names).size === names.length ? names : sources.map(({ name }) => name);
}

export function programOf({ command, executable }: RunRow): string {
  const name = baseName(executable ?? "");
  const words = command.split(" ");
  const start = words.findIndex((word) => name && baseName(word) === name);
  return start < 0 ? command : [name, ...words.slice(start + 1)].join(" ");
}

function Ending({ scene }: { scene: Scene }): JSX.Element | null {
  const { ended, exit_status } = scene.facts.run;
  if (ended === "finished") return null;
  const texts = {
    running: scene.source.limits ? "was still running" : "running, followed live",
    failed: exit_status ? `failed with status ${exit_status}` : "killed",
    unknown: "end not known",
  };
  return <span class={`ending ${ended}`}>{texts[ended]}</span>;
}

export function Heading(props: { scenes: Scene[]; shown: Scene[]; isDark: boolean }): JSX.Element {
  const { scenes, shown, isDark } = props;
  const only = shown.length === 1 ? shown[0] : undefined;
  const run = only?.facts.run;
  const labels = runLabels(scenes.map(({ source }) => source));
  const choices: Choices = labels.map((label, i) => [`${i}`, label]);
  return (
    <header>
      <span class="brand">Parlens</span>
      {scenes.length > 1 && (
        <Menu
          label="Run"
          choices={[["", "All, side by side"], ...choices]}
          value={only ? `${scenes.indexOf(only)}` : ""}
          onChoose={(chosen) =>
            go({ run: chosen, path: null, node: null, flip: null, focus: null })
          }
        />
      )}
      <h1 title={run?.command}>{run ? programOf(run) : plural(shown.length, "run")}</h1>
      {run && (
        <span class="hint">
          {plural(run.ranks, "rank")} · {seconds(run.wall_s)} ·{" "}
          {run.started.replace(/T(\d+:\d+).*/, " $1 UTC")}
        </span>
      )}
      {shown.map((scene, i) => (
        <Ending key={i} scene={scene} />
      ))}
      <button class="theme" onClick={() => adjust({ theme: isDark ? "light" : "dark" })}>
        {isDark ? "Light" : "Dark"} theme
      </button>
    </header>
  );
}

export function Alarm({ error }: { error?: string }): JSX.Element {
  return <>{error && <p class="alarm">{error}</p>}</>;
}
