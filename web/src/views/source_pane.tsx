// The source of whatever is selected, with the time and waiting of each line.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { amount, type Cell } from "../data/cube";
import type { SourceText } from "../data/source";
import { baseName, place, seconds } from "../format";
import { cubeOf, wholeRun, type Scene } from "../model/scene";
import { adjust, select } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { useSize } from "../ui/canvas";
import { Empty, Link, Note } from "../ui/parts";

const ROW = 18;
const FIGURES = [
  {
    column: "time_s",
    label: "Time",
    colour: "computing",
    meaning: "On this line, and in its call",
  },
  { column: "wait_s", label: "Waiting", colour: "waiting", meaning: "The part that is waiting" },
  { column: "caused_s", label: "Caused", colour: "io", meaning: "How long others waited for it" },
];
const STATES: Record<SourceText["state"], string | undefined> = {
  kept: undefined,
  found: "This text is from --source-dir, and may not be the one that was built.",
  edited: "The file has been edited since the run. This is its text as it was then.",
  stale: "The file has changed since the program was built, so figures may be on the wrong lines.",
  opted_out: "Source text was left out, by --no-sources.",
  missing: "The run does not have this file's text. parlens view --source-dir DIR looks for it.",
};

interface Listing extends SourceText {
  file: string;
  lines: [number: number, text: string][];
  cells: Map<number, Cell>;
}

async function listingOf(scene: Scene, file: string): Promise<Listing> {
  const [source, cube] = await Promise.all([
    scene.source.text(file),
    cubeOf(scene, { name: "lines", by: ["line"], where: { file } }),
  ]);
  const cells = new Map(cube.cells.map((cell) => [amount(cell, "line"), cell]));
  const texts = source.text?.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/);
  const lines: Listing["lines"] = texts
    ? texts.map((text, i) => [i + 1, text])
    : [...cells.keys()].sort((a, b) => a - b).map((line) => [line, ""]);
  return { ...source, file, lines, cells };
}

/** Only the lines in sight exist, since a file may have tens of thousands. */
function Lines({ listing, line }: { listing: Listing; line: number }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const { lines, cells } = listing;
  useLayoutEffect(() => {
    const box = scroller.current;
    const wanted = lines.findIndex(([number]) => number >= line) * ROW;
    if (!box || (wanted >= box.scrollTop && wanted < box.scrollTop + box.clientHeight * 0.8))
      return;
    box.scrollTop = wanted - box.clientHeight / 4;
    setTop(box.scrollTop);
  }, [listing.file, line]);
  const all = [...cells.values()];
  const figures = FIGURES.filter(({ column }, i) => !i || all.some((cell) => amount(cell, column)));
  const most = all.reduce((sum, cell) => Math.max(sum, amount(cell, "time_s")), 1e-12);
  const first = Math.max(Math.floor(top / ROW) - 20, 0);
  return (
    <div class="code" ref={scroller} onScroll={(event) => setTop(event.currentTarget.scrollTop)}>
      <div class="head">
        {figures.map(({ label, meaning }) => (
          <span key={label} title={meaning}>
            {label}
          </span>
        ))}
      </div>
      <div style={{ height: `${lines.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
        {lines.slice(first, first + Math.ceil(height / ROW) + 40).map(([number, text]) => (
          <div
            key={number}
            class="line"
            data-line={number}
            aria-selected={number === line}
            onClick={() => adjust({ line: number })}
          >
            {figures.map(({ column, colour }) => {
              const value = amount(cells.get(number), column);
              const part = `${Math.min((100 * value) / most, 100)}%`;
              const background = `linear-gradient(270deg, var(--${colour}-faint) ${part}, #0000 0)`;
              return (
                <span key={column} data-column={column} style={{ background }}>
                  {value > 0 && seconds(value)}
                </span>
              );
            })}
            <i>{number}</i>
            <code>{text.slice(0, 500)}</code>
          </div>
        ))}
      </div>
    </div>
  );
}

function File({ scene, file }: { scene: Scene; file: string }): JSX.Element {
  const answer = useAnswer(`${scene.key} ${file}`, () => listingOf(scene, file));
  return (
    <Awaited answer={answer} source={scene.source}>
      {(listing) => (
        <>
          {STATES[listing.state] && <Note>{STATES[listing.state]}</Note>}
          <Lines listing={listing} line={Number(scene.state.line ?? 0)} />
        </>
      )}
    </Awaited>
  );
}

export function SourcePane({
  scenes,
  view,
}: {
  scenes: Scene[];
  view: string;
}): JSX.Element | null {
  const first = scenes[0];
  if (!first) return null;
  const scene = /^(profile|balance|traffic)$/.test(view) ? first : wholeRun(first);
  const { item, file, line, wide } = scene.state;
  return (
    <aside aria-label="Source" class={wide ? "wide" : ""}>
      <div class="title">
        <h2 title={item}>{item ?? baseName(file ?? "")}</h2>
        <button onClick={() => adjust({ wide: wide ? null : 1 })}>
          {wide ? "Narrower" : "Wider"}
        </button>
        <button aria-label="Close the source" onClick={() => select(null)}>
          ✕
        </button>
      </div>
      <div class="links">
        <span class="hint" title={file}>
          {place(file ?? null, Number(line))}
          {scenes.length > 1 && ` in ${baseName(scene.source.name)}`}
        </span>
        {item && view !== "profile" && (
          <Link to={{ view: "profile", mode: "tree", find: item }}>Callers</Link>
        )}
        {item && view !== "balance" && <Link to={{ view: "balance", of: null }}>Balance</Link>}
        {item && view !== "whatif" && <Link to={{ view: "whatif" }}>What if</Link>}
      </div>
      {file ? (
        <File scene={scene} file={file} />
      ) : (
        <Empty title="No source line">
          This is not code that was built with debug information. Build with -g to get lines; a
          packaged program may have a package of debug symbols.
        </Empty>
      )}
    </aside>
  );
}
