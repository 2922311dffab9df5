import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Layout } from "../data/source";
import { ACTIVITIES } from "../model/activities";
import type { Scene } from "../model/scene";
import { adjust, go } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { penOf, useSize } from "../ui/canvas";
import { Empty, Legend, Link } from "../ui/parts";
import { paintBands, STACKED_ROW } from "./bands";
import { paintCalls } from "./calls";
import { HELP, onKey, onWheel, Pointer, SHOW_ALL, stretching, zooming } from "./gestures";
import type { Sight } from "./inspect";
import { findLinks, paintCriticalPath, paintMessages, type Links } from "./links";
import { paintAxis, paintLabels, paintTracks } from "./margins";
import { NO_PICTURE, usePictures } from "./pictures";
import { framingOf, laneLabel, lanesOf, stageOf, TRACK, type Stage } from "./stage";

/** The state lists those that are not as they start. */
const LAYERS = [
  { key: "messages", label: "Messages", isOn: true },
  { key: "critical", label: "Critical path", isOn: true },
  { key: "tracks", label: "Memory and counters", isOn: true },
  { key: "helpers", label: "Helper threads", isOn: false },
];

function isOn(scene: Scene, key: string): boolean {
  const isToggled = scene.state.toggled?.split(",").includes(key) ?? false;
  return isToggled !== LAYERS.find((layer) => layer.key === key)?.isOn;
}

function paint(canvas: HTMLCanvasElement, scene: Scene, sight: Sight, links: Links): void {
  const { stage, picture, layout, tracks } = sight;
  const pen = penOf(canvas, stage);
  if (!pen) return;
  paintAxis(pen, stage);
  paintLabels(pen, stage, Number(scene.state.lane));
  paintTracks(pen, stage, tracks, layout.bin_width);
  const critical = paintBands(pen, stage, picture, sight.columns);
  pen.save();
  pen.beginPath();
  pen.rect(stage.left, stage.top, stage.right - stage.left, stage.bottom - stage.top);
  pen.clip();
  paintCalls(pen, stage, picture, scene.state.item);
  if (isOn(scene, "critical")) paintCriticalPath(pen, stage, critical, links);
  if (isOn(scene, "messages")) paintMessages(pen, stage, links);
  pen.restore();
}

function Tools({
  scene,
  stage,
  layout,
}: {
  scene: Scene;
  stage: Stage;
  layout: Layout;
}): JSX.Element {
  const hasHelpers = layout.lanes.some(
    ([, process, thread, isWorker]) => !isWorker && process + thread,
  );
  const toggle = (key: string): void => {
    const differs = (layer: (typeof LAYERS)[0]): boolean =>
      (isOn(scene, layer.key) !== layer.isOn) !== (layer.key === key);
    adjust({
      toggled: LAYERS.filter(differs)
        .map((layer) => layer.key)
        .join(),
    });
  };
  const time = [stage.from, stage.to]
    .map((end) => (end / 1e9).toFixed(9).replace(/\.?0+$/, ""))
    .join(":");
  return (
    <div class="tools">
      <div class="switch" role="group" aria-label="Zoom">
        <button onClick={() => adjust(zooming(stage, 2))}>Zoom in</button>
        <button onClick={() => adjust(zooming(stage, 0.5))}>Out</button>
        <button onClick={() => go(SHOW_ALL)}>All</button>
      </div>
      {stage.fittingHeight < 20 && (
        <div class="switch" role="group" aria-label="Rows">
          <button onClick={() => adjust(stretching(stage, 2))}>Taller rows</button>
          <button onClick={() => adjust(stretching(stage, 0.5))}>Thinner</button>
        </div>
      )}
      {LAYERS.filter(({ key }) => hasHelpers || key !== "helpers").map(({ key, label }) => (
        <label key={key} class="field">
          <input type="checkbox" checked={isOn(scene, key)} onChange={() => toggle(key)} />
          {label}
        </label>
      ))}
      {scene.state.zoom && !scene.source.limits && (
        <Link to={{ view: "profile", time, phase: null }}>Profile this stretch</Link>
      )}
      <span class="hint help" title={HELP}>
        Wheel to zoom, drag to pan. More…
      </span>
    </div>
  );
}

function remarksOf(scene: Scene, { stage, layout, tracks }: Sight, links: Links): string {
  const { limits } = scene.source;
  const lane = Number(scene.state.lane);
  const owner = layout.lanes[lane] ? laneLabel(layout, lane) : "";
  const remarks = [
    stage.stride > 1 && `One row in ${stage.stride} is shown; taller rows show all.`,
    limits && limits.lanes.length < layout.lanes.length && "This file has only evenly spaced rows.",
    links.isPartial &&
      isOn(scene, "messages") &&
      scene.facts.run.ranks > 1 &&
      (limits
        ? "Some messages have no arrow; parlens view has them all."
        : "Zoom in for all messages."),
    tracks.length > 0 &&
      stage.rows.length > 1 &&
      (tracks[0]?.most ? "Below: the mean and the most of all ranks." : `Below: ${owner}.`),
  ];
  return remarks.filter(Boolean).join(" ");
}

function ScrollBar({ stage }: { stage: Stage }): JSX.Element {
  const bar = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => bar.current?.scrollTo(0, stage.scroll), [stage.scroll, stage.fullHeight]);
  const follow = ({ scrollTop }: HTMLElement): void => {
    if (Math.abs(scrollTop - stage.scroll) > 1) adjust({ scroll: Math.round(scrollTop) || null });
  };
  const style = { top: `${stage.top}px`, height: `${stage.bottom - stage.top}px` };
  return (
    <div
      class="scroll-bar"
      ref={bar}
      style={style}
      onScroll={(event) => follow(event.currentTarget)}
    >
      <div style={{ height: `${Math.floor(stage.fullHeight)}px` }} />
    </div>
  );
}

function Chart({ scene, layout }: { scene: Scene; layout: Layout }): JSX.Element {
  const { source, state, facts } = scene;
  const [holder, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const size = useSize(holder);
  const [{ picture, columns, sharper, depth, error, key: fetchedKey }, want] = usePictures(source);
  const { value: allTracks = [], isLoading } = useAnswer(
    `${facts.generation} ${state.lane}`,
    async () => {
      const own = state.lane ? await source.tracks(Number(state.lane)) : [];
      return own.length ? own : source.tracks();
    },
  );
  const tracks = isOn(scene, "tracks")
    ? allTracks.slice(0, Math.floor(size.height / TRACK / 2.5))
    : [];
  const hasHelpers = isOn(scene, "helpers");
  const lanes = useMemo(
    () => lanesOf(scene, layout, hasHelpers),
    [layout, scene.ranks, hasHelpers],
  );
  const stage = stageOf(scene, layout, lanes, size, { depth, tracks: tracks.length });
  const sight: Sight = { stage, layout, picture, columns, tracks };
  const framing = framingOf(stage);
  const key = JSON.stringify([facts.generation, framing]);
  const isStale = key !== fetchedKey;
  const links = useMemo(
    () => findLinks(stage, layout, picture),
    [picture, isStale || key, stage.scroll, stage.fullHeight],
  );
  const [marked, setMarked] = useState<[number, number]>();
  const pointer = useMemo(() => new Pointer(setMarked), []);
  // Painting many rows from the old picture would only delay the new one.
  const waits = isStale && framing.lanes.length > 200 && picture !== NO_PICTURE;
  useLayoutEffect(() => {
    if (size.width) want(key, framing);
  });
  useLayoutEffect(() => {
    if (canvas.current && size.width && !waits) paint(canvas.current, scene, sight, links);
  }, [key, picture, columns, state, size, allTracks, document.documentElement.dataset.theme]);
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (!event.defaultPrevented) onKey(event, stage, pointer.x);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
  useEffect(() => () => pointer.leave(), []);
  const remarks = remarksOf(scene, sight, links);
  return (
    <>
      <Tools scene={scene} stage={stage} layout={layout} />
      <div class="chart" ref={holder} aria-busy={lanes.length > 0 && (isStale || isLoading)}>
        <canvas
          ref={canvas}
          role="img"
          aria-label="Timeline"
          data-view={`${stage.from}:${stage.to}`}
          data-area={[stage.left, stage.right, stage.top, stage.bottom, stage.rowHeight].join()}
          data-draft={sharper && ""}
          data-arrows={links.messages.length}
          onWheel={(event) => onWheel(event, stage)}
          onPointerDown={(event) => pointer.down(event, sight)}
          onPointerMove={(event) => pointer.move(event, sight)}
          onMouseUp={(event) => pointer.up(event, sight)}
          onPointerCancel={() => pointer.cancel()}
          onPointerLeave={() => pointer.leave()}
        />
        <ScrollBar stage={stage} />
        {marked && (
          <div
            class="marked"
            style={{
              left: `${Math.min(...marked)}px`,
              width: `${Math.abs(marked[1] - marked[0])}px`,
            }}
          />
        )}
        {error && <Empty title="The timeline cannot be shown">{error}</Empty>}
        {!lanes.length && <Empty title="No rows">None of the chosen ranks was measured.</Empty>}
      </div>
      <Legend of={ACTIVITIES}>
        <span title="The chain of work and transfers that decides the length of the run">
          <i class="critical-key" /> critical path
        </span>
        {stage.rowHeight < STACKED_ROW && (
          <span>
            computing <i class="blend-key" /> waiting
          </span>
        )}
        <span class="remarks" title={remarks}>
          {remarks}
        </span>
      </Legend>
    </>
  );
}

export function Timeline({ scene }: { scene: Scene }): JSX.Element {
  const answer = useAnswer(`${scene.facts.generation}`, () => scene.source.layout());
  return (
    <Awaited answer={answer} source={scene.source}>
      {(layout) => <Chart scene={scene} layout={layout} />}
    </Awaited>
  );
}
