// Reads what src/view/page_file.c has appended to the page.
import { readPicture, type Picture } from "../timeline/strips";
import { Reader } from "./bytes";
import { sumCube, type CubeName, type PackedCube } from "./cube";
import { unpackFacts, unpackLists, type Lists, type Trees } from "./facts";
import type { Forecast, Layout, Source, SourceText, Stretch, Track } from "./source";

interface Scope {
  trees: Lists;
  cubes: Record<CubeName, PackedCube>;
}

interface StoredRun extends Scope {
  name: string;
  is_pruned: boolean;
  facts: Lists;
  phases: (Scope & { name: string })[];
  sources: [string, SourceText][];
  no_source: SourceText;
  forecasts: [string, Forecast][];
  layout: Layout;
  mean_tracks: Track[];
  tracks: Track[][];
}

function present<T>(value: T | undefined, what: string): T {
  if (value !== undefined) return value;
  throw new Error(`This file does not have ${what}. Open the run with parlens view to get it.`);
}

function later<T>(answer: () => T): Promise<T> {
  return Promise.resolve().then(answer);
}

function sourceOf(run: StoredRun, picture: Picture): Source {
  const scopeOf = (stretch?: Stretch): Scope =>
    stretch
      ? present(
          run.phases.find((phase) => phase.name === stretch.phase),
          "that stretch of time",
        )
      : run;
  const facts = unpackFacts(run.facts);
  const sources = new Map(run.sources);
  const forecasts = new Map(run.forecasts);
  return {
    name: run.name,
    limits: {
      isPruned: run.is_pruned,
      forecasts: [...forecasts.keys()],
      phases: run.phases.map((phase) => phase.name),
      lanes: [...picture.strips.keys()],
    },
    facts: () => later(() => facts),
    trees: (stretch) => later(() => unpackLists<Trees>(scopeOf(stretch).trees)),
    cube: (cut, stretch) => later(() => sumCube(scopeOf(stretch).cubes[cut.name], cut)),
    text: (file) => later(() => sources.get(file) ?? run.no_source),
    forecast: (name) => later(() => present(forecasts.get(name), `a prediction for ${name}`)),
    layout: () => later(() => run.layout),
    picture: () => later(() => picture),
    tracks: (lane) => later(() => run.tracks[lane ?? -1] ?? run.mean_tracks),
    progress: () => later(() => ({ stage: null, share: 0 })),
  };
}

export async function storedRuns(base64: string): Promise<Source[]> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const reader = new Reader(new Uint8Array(await new Response(stream).arrayBuffer()));
  return reader.json<StoredRun[]>().map((run) => sourceOf(run, readPicture(reader.span())));
}
