import type { JSX } from "preact";
import type { Facts, ProblemCall } from "../data/facts";
import { listed, words } from "../format";
import { wholeRun, type Scene } from "../model/scene";
import { Card, Empty, Note, Place } from "../ui/parts";
import { deadlockGraph, Graph, raceGraph } from "./problem_graphs";
import { Stacks } from "./stacks";

function Call({ call }: { call: ProblemCall }): JSX.Element {
  const thread = call.count === 1 && call.thread ? `, thread ${call.thread}` : "";
  return (
    <li>
      <b>{listed("rank", call.ranks) + thread}</b> {call.name}
      {call.caller && call.kind !== "crash" && ` in ${call.caller}`} <Place {...call} />
      <div class="hint">
        {call.count > 1 && call.detail && `rank ${call.rank}, for one: `}
        {call.detail}
      </div>
    </li>
  );
}

/** An option must not be broken at its hyphens. */
function Advice({ text }: { text: string }): JSX.Element {
  const parts = text.split(/(--[a-z-]+)/);
  return <p>{parts.map((part, i) => (i % 2 ? <code class="option">{part}</code> : part))}</p>;
}

function Problem({ calls, facts }: { calls: ProblemCall[]; facts: Facts }): JSX.Element | null {
  const first = calls[0];
  if (!first) return null;
  const graph =
    first.kind === "deadlock"
      ? deadlockGraph(calls, facts.waiters)
      : first.kind === "message_race"
        ? raceGraph(calls)
        : undefined;
  const crash = first.kind === "crash" && facts.crashes.find(({ rank }) => rank === first.rank);
  return (
    <Card
      title={first.title}
      hint={
        <>
          <span class={`ending ${first.severity}`}>{first.severity}</span> {words(first.kind)},
          problem {first.id}
        </>
      }
    >
      {graph && <Graph {...graph} />}
      <ul class="calls">
        {calls.map((call, i) => (
          <Call key={i} call={call} />
        ))}
      </ul>
      {first.advice && <Advice text={first.advice} />}
      {crash && (
        <details>
          <summary>Registers</summary>
          <code class="command">{crash.registers}</code>
        </details>
      )}
    </Card>
  );
}

export function Problems({ scene }: { scene: Scene }): JSX.Element {
  const { facts } = scene;
  const ids = [...new Set(facts.problems.map(({ id }) => id))];
  return (
    <div class="page">
      <div class="columns">
        <div>
          {ids.map((id) => (
            <Problem
              key={id}
              facts={facts}
              calls={facts.problems.filter((call) => call.id === id)}
            />
          ))}
          {!ids.length && (
            <Card title="Problems">
              <Empty title={facts.run.ended === "running" ? "None so far" : "None found"}>
                No crash, deadlock, mismatched collective or type, lost message, race or leaked
                request was seen in this run.
              </Empty>
            </Card>
          )}
          {facts.unverified.map(({ detail }) => (
            <Note key={detail}>Not checked: {detail}.</Note>
          ))}
        </div>
        <Stacks scene={wholeRun(scene)} />
      </div>
    </div>
  );
}
