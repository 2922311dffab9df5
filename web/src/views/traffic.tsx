import type { JSX } from "preact";
import { amount, total, type Cell, type Cube, type Filters } from "../data/cube";
import type { Frame } from "../data/facts";
import { blockFor, members, parseRanges, rangesText } from "../data/ranges";
import { bytes, count, place } from "../format";
import { cubeOf, type Scene } from "../model/scene";
import { selectionOf } from "../model/tree";
import { adjust, go, selecting } from "../state";
import { Awaited, useAnswer } from "../ui/answer";
import { Bar, Card, Coarseness, Empty, Menu, Place, Switch, type Choices } from "../ui/parts";
import { figure, Table, type Column } from "../ui/table";
import { Matrix } from "./matrix";
import { Name } from "./profile_columns";

const MOST_ACROSS = 256;

type Measure = "bytes" | "messages";

interface Group {
  key: string;
  frame?: Frame;
  bytes: number;
  messages: number;
}

interface Loaded {
  matrix: Cube;
  origins: number[];
  kinds: string[];
  sizes: Group[];
  sites: Group[];
}

function siteOf(frame: Frame | undefined): string {
  return frame ? place(frame.file, frame.line) || `${frame.name} in ${frame.caller}` : "";
}

function group(cells: Cell[], keyOf: (cell: Cell) => Pick<Group, "key" | "frame">): Group[] {
  const groups = new Map<string, Group>();
  for (const cell of cells) {
    const own = groups.get(keyOf(cell).key) ?? { ...keyOf(cell), bytes: 0, messages: 0 };
    own.bytes += amount(cell, "bytes");
    own.messages += amount(cell, "messages");
    groups.set(own.key, own);
  }
  return [...groups.values()];
}

/** Each list of choices is narrowed by the other filters, but not by its own. */
async function load(scene: Scene): Promise<Loaded> {
  const { kind, size, site } = scene.state;
  const { ranks } = scene.facts.run;
  const [{ paths }, { cells }] = await Promise.all([
    scene.source.trees(scene.stretch),
    cubeOf(scene, { name: "traffic", by: ["kind", "size_class", "path_id"] }),
  ]);
  const frames = new Map(paths.map((frame) => [frame.id, frame]));
  const frameOf = (cell: Cell): Frame | undefined => frames.get(amount(cell, "path_id"));
  const atSite = (cell: Cell): boolean => !site || siteOf(frameOf(cell)) === site;
  const ofKind = cells.filter((cell) => !kind || cell.kind === kind);
  const ids = cells.filter(atSite).map((cell) => amount(cell, "path_id"));
  const where: Filters = {
    kind,
    size_class: size,
    path_id: site && (rangesText(ids) || undefined),
  };
  const origins = members(parseRanges(scene.ranks ?? `0-${ranks}`) ?? [], ranks);
  const block = blockFor(origins.length, MOST_ACROSS);
  const matrix = await cubeOf(scene, { name: "traffic", by: ["rank", "target"], where, block });
  return {
    matrix: ids.length ? matrix : { ...matrix, cells: [] },
    origins,
    kinds: [...new Set(cells.map((cell) => `${cell.kind}`))].sort(),
    sizes: group(ofKind.filter(atSite), (cell) => ({ key: `${cell.size_class}` })),
    sites: group(
      ofKind.filter((cell) => !size || `${cell.size_class}` === size),
      (cell) => ({ key: siteOf(frameOf(cell)), frame: frameOf(cell) }),
    ),
  };
}

function amounts(groups: Group[], measure: Measure): Column<Group>[] {
  const most = groups.reduce((largest, row) => Math.max(largest, row[measure]), 1);
  const bar = (row: Group): JSX.Element => (
    <Bar segments={[{ colour: "computing", fraction: row[measure] / most }]} />
  );
  return [
    figure("messages", "Messages", (row) => row.messages, count),
    figure("bytes", "Bytes", (row) => row.bytes, bytes),
    { key: "bar", label: "", class: "picture", show: bar },
  ];
}

function Choosers(props: { scene: Scene; loaded: Loaded; measure: Measure }): JSX.Element {
  const { state } = props.scene;
  const { sizes, sites } = props.loaded;
  const call = ({ frame }: Group): JSX.Element => (
    <>
      {frame && <Name frame={frame} />} {frame && <Place {...selectionOf({ frame })} />}
    </>
  );
  const chooseSite = ({ key, frame }: Group): void =>
    adjust(
      key === state.site
        ? { site: null }
        : { site: key, ...selecting(frame?.file ? selectionOf({ frame }) : null) },
    );
  return (
    <div>
      <Card title="By call site" hint="Click a row to see only its messages, and again for all.">
        <Table<Group>
          rows={sites.toSorted((a, b) => b[props.measure] - a[props.measure])}
          most={10}
          columns={[
            { key: "site", label: "Call", class: "wide", show: call },
            ...amounts(sites, props.measure),
          ]}
          isChosen={({ key }) => key === state.site}
          onChoose={chooseSite}
        />
      </Card>
      <Card title="By size">
        <Table<Group>
          rows={sizes.toSorted((a, b) => Number(a.key) - Number(b.key))}
          columns={[
            { key: "size", label: "Up to", class: "wide", show: ({ key }) => bytes(Number(key)) },
            ...amounts(sizes, props.measure),
          ]}
          isChosen={({ key }) => key === state.size}
          onChoose={({ key }) => adjust({ size: key === state.size ? null : key })}
        />
      </Card>
    </div>
  );
}

function Body(props: { scene: Scene; loaded: Loaded; measure: Measure }): JSX.Element {
  const { scene, loaded, measure } = props;
  const { matrix, kinds, origins } = loaded;
  if (!kinds.length)
    return (
      <Empty title="No messages">
        {(scene.ranks ?? scene.stretch) ? "The chosen ranks and time have" : "This run has"} no
        sends, puts or gets. Collectives and what threads share in memory are not traffic; the
        profile has their time.
      </Empty>
    );
  const sum = `${count(total(matrix.cells, "messages"))} messages, ${bytes(total(matrix.cells, "bytes"))}`;
  const blocks = matrix.block > 1 ? ` A cell is ${matrix.block} × ${matrix.block} ranks.` : "";
  return (
    <div class="columns">
      <Card title="From rank to rank" hint={`${sum}, without collectives.${blocks}`}>
        <Coarseness scene={scene} cube={matrix} />
        {matrix.cells.length ? (
          <Matrix cube={matrix} origins={origins} measure={measure} ranks={scene.facts.run.ranks} />
        ) : (
          <Empty title="No such messages">No message passes all the filters.</Empty>
        )}
      </Card>
      <Choosers {...props} />
    </div>
  );
}

export function Traffic({ scene }: { scene: Scene }): JSX.Element {
  const { kind, size, site } = scene.state;
  const measure = scene.state.measure === "messages" ? "messages" : "bytes";
  const answer = useAnswer(JSON.stringify([scene.key, kind, size, site]), () => load(scene));
  const kinds: Choices = (answer.value?.kinds ?? []).map((each) => [each, each]);
  return (
    <>
      <div class="tools">
        <Switch
          label="Measure"
          choices={[
            ["bytes", "Bytes"],
            ["messages", "Messages"],
          ]}
          value={measure}
          onChoose={(chosen) => adjust({ measure: chosen })}
        />
        <Menu
          label="Kind"
          choices={[["", "all"], ...kinds]}
          value={kind ?? ""}
          onChoose={(chosen) => go({ kind: chosen })}
        />
        {site && <button onClick={() => go({ site: null })}>Only {site} ✕</button>}
        {size && (
          <button onClick={() => go({ size: null })}>Only up to {bytes(Number(size))} ✕</button>
        )}
      </div>
      <div class="page">
        <Awaited answer={answer} source={scene.source}>
          {(loaded) => <Body scene={scene} loaded={loaded} measure={measure} />}
        </Awaited>
      </div>
    </>
  );
}
