// One item across the ranks: as bars for a few, and as a heat map for many.
import type { JSX } from "preact";
import { seconds, share, show } from "../format";
import { WORKING } from "../model/activities";
import { chosenMetric, TIME } from "../model/metrics";
import { treeOf, type Scene } from "../model/scene";
import { itemSubject, MOST_BARS, spreadOf, WHOLES, wholeSubject } from "../model/spread";
import type { Member, Spread } from "../model/spread";
import { flatten, selectionOf } from "../model/tree";
import { go, selecting } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { heatScale } from "../ui/canvas";
import { Bar, Card, Coarseness, Empty, Legend, Menu, Stat, type Choices } from "../ui/parts";
import { tip } from "../ui/tooltip";
import { MetricMenu } from "./profile";

function Bars({ spread, mean }: { spread: Spread; mean: number }): JSX.Element {
  const lengthOf = ({ parts }: Member): number => parts.reduce((sum, part) => sum + part[1], 0);
  const longest = Math.max(...spread.members.map(lengthOf));
  const used = WORKING.filter(({ key }) =>
    spread.members.some(({ parts }) => parts.some(([colour, part]) => colour === key && part > 0)),
  );
  return (
    <>
      <Legend of={spread.unit === "seconds" ? used : []}>
        <span>
          <i class="mean-key" /> mean
        </span>
      </Legend>
      <div class="bars">
        {spread.members.map(({ label, value, parts }) => (
          <div key={label} data-member={label}>
            <span>{label}</span>
            <span class="track">
              <Bar
                class="large"
                segments={parts.map(([colour, part]) => ({
                  colour,
                  fraction: part / longest,
                  tip: show[spread.unit](part),
                }))}
              />
              <i class="mean" style={{ left: `${(100 * mean) / longest}%` }} />
            </span>
            <span class="number">{show[spread.unit](value)}</span>
          </div>
        ))}
      </div>
    </>
  );
}

function HeatMap({
  spread,
  least,
  most,
}: {
  spread: Spread;
  least: number;
  most: number;
}): JSX.Element {
  const colour = heatScale();
  const across = 2 ** Math.ceil(Math.log2(Math.sqrt(spread.members.length)));
  const text = show[spread.unit];
  return (
    <>
      <div class="legend">
        <span>
          {text(least)} <i class="heat-key" /> {text(most)}
        </span>
        <span>Ranks run along the rows. Click one to see it on the timeline.</span>
      </div>
      <div
        class="heat"
        style={{
          gridTemplateColumns: `max-content repeat(${across}, minmax(0, 36px))`,
          gridAutoRows: `${Math.min(Math.max(480 / across, 11), 30)}px`,
        }}
      >
        {spread.members.map(({ label, ranks, value }, i) => [
          i % across === 0 && <span>{parseInt(ranks)}</span>,
          <i
            data-member={label}
            style={{ background: colour((value - least) / (most - least)) }}
            onClick={() => go({ view: "timeline", ranks, scroll: null, height: null })}
            {...tip(() => `${label}: ${text(value)}${ranks.includes("-") ? " on average" : ""}`)}
          />,
        ])}
      </div>
    </>
  );
}

function Chart({ scene, spread }: { scene: Scene; spread: Spread }): JSX.Element {
  const sorted = spread.members.toSorted((a, b) => a.value - b.value);
  const [least, most] = [sorted[0], sorted.at(-1)];
  if (!least || !most?.value)
    return <Empty title="Nothing to show">{spread.title}: none on the chosen ranks.</Empty>;
  const mean = sorted.reduce((sum, { value }) => sum + value, 0) / sorted.length;
  const text = show[spread.unit];
  const excess = spread.unit === "seconds" ? `${seconds(most.value - mean)} over the mean` : "";
  return (
    <>
      <div class="stats">
        <Stat label="Least" value={text(least.value)} note={least.label} />
        <Stat label="Mean" value={text(mean)} />
        <Stat label="Most" value={text(most.value)} note={most.label} />
        <Stat label="Balance" value={share(mean / most.value)} note={excess} />
      </div>
      <Coarseness scene={scene} cube={spread.cube} />
      <Card
        title={spread.title}
        hint={sorted.length === 1 && "There is nothing to compare it with."}
      >
        {sorted.length <= MOST_BARS ? (
          <Bars spread={spread} mean={mean} />
        ) : (
          <HeatMap spread={spread} least={least.value} most={most.value} />
        )}
      </Card>
    </>
  );
}

export function Balance({ scene }: { scene: Scene }): JSX.Element {
  const { state } = scene;
  const item = state.of ? undefined : state.item;
  const whole = WHOLES.find(([key]) => key === state.of)?.[0] ?? "computing";
  const metric = chosenMetric(scene.facts, state.metric);
  const key = JSON.stringify([scene.key, item, whole, state.path, state.node, metric.key]);
  const answer = useAnswer(key, async () =>
    spreadOf(scene, item ? await itemSubject(scene, item, metric) : wholeSubject(whole)),
  );
  const { value: rows = [] } = useAnswer(scene.key, async () =>
    flatten(await treeOf(scene, TIME), ({ name }) => name)
      .sort((a, b) => b.total - a.total)
      .slice(0, 80),
  );
  const names = new Set([...rows.map(({ frame }) => frame.name), ...(item ? [item] : [])]);
  const choose = (chosen: string): void => {
    const row = rows.find(({ frame }) => `:${frame.name}` === chosen);
    go(row ? { of: null, ...selecting(selectionOf(row)) } : { of: chosen, ...selecting(null) });
  };
  return (
    <>
      <div class="tools">
        <Menu
          label="Across ranks"
          choices={[...WHOLES, ...[...names].map((name): Choices[0] => [`:${name}`, name])]}
          value={item ? `:${item}` : whole}
          onChoose={choose}
        />
        {item && <MetricMenu scene={scene} />}
      </div>
      <div class="page">
        <Awaited answer={answer} source={scene.source}>
          {(spread) => <Chart scene={scene} spread={spread} />}
        </Awaited>
      </div>
    </>
  );
}
