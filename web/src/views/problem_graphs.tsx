// Who waits for whom in a deadlock, and who raced for a receive.
import type { JSX } from "preact";
import type { Placed, ProblemCall, Waiter } from "../data/facts";
import { members, overlaps, parseRanges } from "../data/ranges";
import { listed, place } from "../format";
import { select } from "../state";

const BOX = { width: 150, height: 54 };
const MOST_BOXES = 10;

interface Box extends Placed {
  key: string;
  title: string;
  name: string | null;
  isAtFault: boolean;
  x: number;
  y: number;
}

interface Drawing {
  boxes: Box[];
  arrows: [from: string, to: string][];
  caption: string;
}

function awaitedBy(waiter: Waiter, all: Waiter[]): string[] {
  const listOf = (text: string | null): number[] =>
    members(parseRanges(text ?? "") ?? [], 1e6).slice(0, 1000);
  const threadOf = (rank: number): number => all.find((other) => other.rank === rank)?.thread ?? 0;
  return [
    ...listOf(waiter.awaited_threads).map((thread) => `${waiter.rank} ${thread}`),
    ...listOf(waiter.awaited_ranks).map((rank) => `${rank} ${threadOf(rank)}`),
  ];
}

function onRing(boxes: Box[]): Box[] {
  const radius = boxes.length < 3 ? 130 : Math.max(26 * boxes.length, 135);
  return boxes.map((box, i) => {
    const angle = Math.PI * (1 + (2 * i) / boxes.length);
    return { ...box, x: 1.35 * radius * Math.cos(angle), y: 0.8 * radius * Math.sin(angle) };
  });
}

/** Follows the waits from the problem's first call. What does not fit is one box. */
export function deadlockGraph(calls: ProblemCall[], waiters: Waiter[]): Drawing | undefined {
  const byKey = new Map(waiters.map((waiter) => [`${waiter.rank} ${waiter.thread}`, waiter]));
  const ranks = parseRanges(calls.map((call) => call.ranks).join()) ?? [];
  const isOwn = (waiter?: Waiter): boolean =>
    waiter?.state === "deadlocked" && overlaps(ranks, waiter.rank);
  const awaited = (key: string): string[] => {
    const waiter = byKey.get(key);
    return waiter ? awaitedBy(waiter, waiters) : [];
  };
  const shown = new Set<string>();
  const follow = (key: string): void => {
    if (shown.has(key) || shown.size >= MOST_BOXES - 1) return;
    shown.add(key);
    awaited(key).forEach(follow);
  };
  for (const [key, waiter] of byKey) if (isOwn(waiter)) follow(key);
  for (const [key, waiter] of byKey)
    if (shown.size < MOST_BOXES - 1 && waiter.state === "blocked")
      if (awaited(key).some((other) => shown.has(other))) shown.add(key);
  const hasThreads = waiters.some(({ thread }) => thread > 0);
  const boxes = [...shown].map((key): Box => {
    const { name = "waits for no one", file = null, line = null } = byKey.get(key) ?? {};
    const title = key.replace(/(\d+) (\d+)/, hasThreads ? "rank $1, thread $2" : "rank $1");
    return { key, title, name, file, line, isAtFault: isOwn(byKey.get(key)), x: 0, y: 0 };
  });
  const boxOf = (key: string): string => (shown.has(key) ? key : "others");
  const hidden = [...byKey].filter(([key, waiter]) => isOwn(waiter) && !shown.has(key));
  const arrows = new Map<string, Drawing["arrows"][0]>();
  for (const from of [...shown, ...hidden.map(([key]) => key)])
    for (const to of awaited(from))
      if (shown.has(from) || shown.has(to))
        arrows.set(`${boxOf(from)}>${boxOf(to)}`, [boxOf(from), boxOf(to)]);
  if ([...arrows.values()].flat().includes("others"))
    boxes.push({
      key: "others",
      title: "further ranks",
      name: "…",
      file: null,
      line: null,
      isAtFault: hidden.length > 0,
      x: 0,
      y: 0,
    });
  const caption = "An arrow points to whom a call waits for. Orange calls form the deadlock.";
  return boxes.length ? { boxes: onRing(boxes), arrows: [...arrows.values()], caption } : undefined;
}

/** The first call is the receive. */
export function raceGraph(calls: ProblemCall[]): Drawing {
  const shown = calls.slice(0, 5);
  const boxes = shown.map((call, i) => ({
    ...call,
    key: `${i}`,
    title: listed("rank", call.ranks),
    isAtFault: !i,
    x: i ? (i - shown.length / 2) * (BOX.width + 16) : 0,
    y: i ? 0 : 120,
  }));
  const arrows = boxes.slice(1).map(({ key }): Drawing["arrows"][0] => [key, "0"]);
  return { boxes, arrows, caption: "Any of these messages could have reached the receive first." };
}

/** Bent to its left, so that two in opposite directions stay apart. */
function arrowPath(from: Box, to: Box): string {
  const top = from.y - BOX.height / 2;
  if (from === to) return `M${from.x - 20},${top} c-20,-36 60,-36 40,-4`;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = { x: from.x + dx / 2 + dy * 0.12, y: from.y + dy / 2 - dx * 0.12 };
  const edge = (box: Box): string => {
    const [x, y] = [bend.x - box.x, bend.y - box.y];
    const reach = Math.min((BOX.width / 2 + 4) / Math.abs(x), (BOX.height / 2 + 4) / Math.abs(y));
    return `${box.x + x * reach},${box.y + y * reach}`;
  };
  return `M${edge(from)} Q${bend.x},${bend.y} ${edge(to)}`;
}

function clip(text: string): string {
  return text.length > 22 ? `${text.slice(0, 21)}…` : text;
}

export function Graph({ boxes, arrows, caption }: Drawing): JSX.Element {
  const [xs, ys] = [boxes.map(({ x }) => x), boxes.map(({ y }) => y)];
  const left = Math.min(...xs) - BOX.width / 2 - 8;
  const top = Math.min(...ys) - BOX.height / 2 - 32;
  const width = Math.max(...xs) + BOX.width / 2 + 8 - left;
  const height = Math.max(...ys) + BOX.height / 2 + 16 - top;
  const byKey = new Map(boxes.map((box) => [box.key, box]));
  return (
    <figure class="graph">
      <svg viewBox={`${left} ${top} ${width} ${height}`} style={{ maxWidth: `${width}px` }}>
        <marker
          id="tip"
          viewBox="0 0 10 10"
          refX="9"
          refY="5"
          markerWidth="7"
          markerHeight="7"
          orient="auto"
        >
          <polygon points="0,0 10,5 0,10" />
        </marker>
        {arrows.map((keys) => {
          const [from, to] = keys.map((key) => byKey.get(key));
          const label = `${from?.title} → ${to?.title}`;
          return (
            from &&
            to && (
              <path key={label} aria-label={label} d={arrowPath(from, to)} marker-end="url(#tip)" />
            )
          );
        })}
        {boxes.map(({ key, x, y, title, name, file, line, isAtFault }) => (
          <g
            key={key}
            class={isAtFault ? "at-fault" : ""}
            transform={`translate(${x},${y})`}
            onClick={() => file && select({ name, file, line })}
          >
            <rect x={-BOX.width / 2} y={-BOX.height / 2} {...BOX} rx="6" />
            <text y="-10" font-weight="600">
              {clip(title)}
            </text>
            <text y="5">{clip(name ?? "")}</text>
            <text y="19" class="hint">
              {clip(place(file, line))}
            </text>
          </g>
        ))}
      </svg>
      <figcaption class="hint">{caption}</figcaption>
    </figure>
  );
}
