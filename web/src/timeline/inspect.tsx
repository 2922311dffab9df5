// What lies under the pointer.
import type { ComponentChildren } from "preact";
import type { Layout, Track } from "../data/source";
import { bytes, place, seconds, share } from "../format";
import { ACTIVITIES } from "../model/activities";
import { Swatch } from "../ui/parts";
import { boxesOf, type Box } from "./calls";
import { timeText, trackText, valueAt } from "./margins";
import { CALL, laneLabel, rowAt, timeAt, topOf, TRACK, type Row, type Stage } from "./stage";
import * as cells from "./strips";

const MOST_MESSAGES = 4;
const MOST_CALLERS = 4;

export interface Sight {
  stage: Stage;
  layout: Layout;
  picture: cells.Picture;
  /** That the picture was asked for. */
  columns: number;
  tracks: Track[];
}

interface Hit {
  row: Row;
  strip: cells.Strip;
  cell: number;
  /** Set if it is among an open row's calls. */
  box?: Box;
  call?: cells.Call;
  start: number;
  end: number;
}

export function hitAt({ stage, picture }: Sight, x: number, y: number): Hit | undefined {
  const [row, time] = [rowAt(stage, y), timeAt(stage, x)];
  const strip = picture.strips.get(row?.lane ?? -1);
  if (!row || !strip || x < stage.left || x > stage.right) return undefined;
  const cell = cells.cellAt(strip, time);
  const [start = 0, end = 0] = [strip.edges[cell], strip.edges[cell + 1]];
  if (cell >= strip.count || start > time) return undefined;
  const level = Math.floor((y - topOf(stage, row) - stage.rowHeight + 1) / CALL);
  if (!row.isOpen || level < 0)
    return { row, strip, cell, call: picture.calls.get(strip.paths[cell] ?? -1), start, end };
  const box = boxesOf(stage, picture, strip).find(
    (each) => each.level === level && each.start <= time && time < each.end,
  );
  return box && { row, strip, cell, box, call: box.call, start: box.start, end: box.end };
}

function describeSummary({ strip, cell }: Hit): ComponentChildren {
  const shares = new Float32Array(cells.SHARES);
  cells.readShares(strip, cell, shares);
  return [
    ACTIVITIES.map(({ key, label }, i) => (
      <div key={key} hidden={!shares[i]}>
        <Swatch colour={key} />
        {label} {share(shares[i] ?? 0)}
      </div>
    )),
    <div class="hint">Several calls; the name is the one with most time.</div>,
  ];
}

function describeSpan({ strip, cell }: Hit, layout: Layout): ComponentChildren {
  const head = strip.heads[cell] ?? 0;
  const activity = ACTIVITIES[cells.activityIn(head)];
  const { pattern, partner, peer, messages, bytes: size } = cells.detailsOf(strip, cell);
  if (!activity) return <div>Past the end of the trace. A higher --trace-limit would show it.</div>;
  const isWait = partner !== undefined;
  return (
    <>
      <div>
        <Swatch colour={activity.key} />
        {activity.label}
        {isWait && ` for ${laneLabel(layout, partner)} (${pattern})`}
        {size > 0 && `, ${bytes(size)}`}
        {peer !== undefined && !messages.length && `, with rank ${peer}`}
        {head & cells.CRITICAL && !isWait ? "; on the critical path" : ""}
      </div>
      {messages.slice(0, MOST_MESSAGES).map((message, i) => (
        <div key={i}>
          {bytes(message.bytes)} from {laneLabel(layout, message.lane)}
        </div>
      ))}
      {messages.length > MOST_MESSAGES && <div>and further messages</div>}
      {head & cells.TYPICAL ? (
        <div class="hint">No sample fell here; this is what usually runs between these calls.</div>
      ) : null}
    </>
  );
}

function describeTrack({ stage, layout, tracks }: Sight, x: number, y: number): ComponentChildren {
  const track = tracks[Math.floor((y - stage.bottom - 4) / TRACK)];
  const bin = timeAt(stage, x) / layout.bin_width;
  const [value, most] = [valueAt(track?.values ?? [], bin), valueAt(track?.most ?? [], bin)];
  if (!track || value === null) return null;
  const spread = most === null ? "" : ` on average, ${trackText(track, most)} at most`;
  return `${track.name}: ${trackText(track, value)}${spread}`;
}

export function describe(sight: Sight, x: number, y: number): ComponentChildren {
  if (y > sight.stage.bottom && x >= sight.stage.left) return describeTrack(sight, x, y);
  const hit = hitAt(sight, x, y);
  if (!hit) return null;
  const { row, call, box, start, end } = hit;
  const callers = cells.stackOf(call?.parent).map(({ frame }) => frame.name);
  const { edges, count } = hit.strip;
  const isCutOff =
    box &&
    ((start === edges[0] && start < sight.stage.from) ||
      (end === edges[count] && end > sight.stage.to));
  const isSummary = (hit.strip.heads[hit.cell] ?? 0) & cells.SUMMARY;
  return (
    <>
      <b>{call?.frame.name}</b>{" "}
      <span class="hint">{place(call?.frame.file ?? null, call?.frame.line ?? null)}</span>
      <div>
        {row.label}: {isCutOff && "at least "}
        {seconds((end - start) / 1e9)} from {timeText(start, (end - start) / 100)}
      </div>
      {!box && (isSummary ? describeSummary(hit) : describeSpan(hit, sight.layout))}
      <div class="hint">
        {callers.length > MOST_CALLERS && "… › "}
        {callers.slice(-MOST_CALLERS).join(" › ")}
      </div>
    </>
  );
}
