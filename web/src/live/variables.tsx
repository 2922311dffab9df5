import type { JSX } from "preact";
import { adjust } from "../state";
import { Card, Empty } from "../ui/parts";
import { Table } from "../ui/table";
import type { Desk } from "./desk";
import { Editor } from "./editor";
import type { Variable } from "./job";

export function addedNames({ state }: Desk): string[] {
  return state.names?.split("\n") ?? [];
}

function toggleNames(desk: Desk, names: string[]): void {
  const before = addedNames(desk);
  const kept = before.filter((name) => !names.includes(name));
  adjust({ names: (kept.length < before.length ? kept : [...before, ...names]).join("\n") });
}

function Value({ desk, variable }: { desk: Desk; variable: Variable }): JSX.Element {
  const { name, value, problem, shape, sort, type } = variable;
  if (value === undefined) {
    const what = shape?.length ? `${shape.join(" × ")} elements` : (type ?? sort);
    const text =
      problem?.replace(`${name} `, "") ??
      `${what}${variable.is_distributed ? ", on all ranks" : ""}`;
    return (
      <span class="hint" title={text}>
        {text}
      </span>
    );
  }
  const rank = desk.state.to === "one" && !variable.is_distributed ? desk.rank : undefined;
  const set = (typed: string): void =>
    desk.act("set", { name, value: typed, rank, is_text: sort === "text" ? 1 : undefined });
  return <Editor label={name} value={value} onEnter={set} />;
}

function Deed({ desk, variable }: { desk: Desk; variable: Variable }): JSX.Element | null {
  const { name, members, shape } = variable;
  if (members)
    return (
      <button
        onClick={() =>
          toggleNames(
            desk,
            members.map((member) => `${name}.${member}`),
          )
        }
      >
        Members
      </button>
    );
  if (shape?.length)
    return <button onClick={() => adjust({ array: name, part: null, at: null })}>Show</button>;
  const plot = (): void => {
    desk.act("track", { name, rank: variable.is_distributed ? undefined : desk.rank });
    adjust({ plot: name });
  };
  return shape ? <button onClick={plot}>Plot</button> : null;
}

export function Variables(props: {
  desk: Desk;
  variables?: Variable[];
  error?: string;
}): JSX.Element {
  const { desk, variables = [], error } = props;
  const added = addedNames(desk);
  const isSeen = ({ name, problem }: Variable): boolean => !problem || added.includes(name);
  const unseen = variables.filter((each) => !isSeen(each)).map(({ name }) => name);
  const nameOf = ({ name }: Variable): JSX.Element => (
    <>
      <code title={name}>{name}</code>{" "}
      {added.includes(name) && (
        <button
          class="place"
          aria-label={`Remove ${name}`}
          onClick={() => toggleNames(desk, [name])}
        >
          ✕
        </button>
      )}
    </>
  );
  return (
    <Card title="Variables" hint="Type a new value, and press Enter.">
      {error !== undefined && <Empty title="They cannot be read">{error}</Empty>}
      <div class="variables">
        <Table<Variable>
          rows={variables.filter(isSeen)}
          most={16}
          columns={[
            { key: "name", label: "Name", show: nameOf },
            {
              key: "value",
              label: `On rank ${desk.rank}`,
              class: "wide",
              show: (each) => <Value key={each.name} desk={desk} variable={each} />,
            },
            {
              key: "deed",
              label: "",
              class: "number",
              show: (each) => <Deed desk={desk} variable={each} />,
            },
          ]}
        />
      </div>
      <Editor
        label="Add a name"
        placeholder="Add a name, such as grid.cells[3] or p[0:100]"
        value=""
        onEnter={(name) => name && !added.includes(name) && toggleNames(desk, [name])}
      />
      {unseen.length > 0 && (
        <p class="hint">
          Optimised away, or not allocated: {unseen.slice(0, 12).join(", ")}
          {unseen.length > 12 && ", …"}
        </p>
      )}
    </Card>
  );
}
