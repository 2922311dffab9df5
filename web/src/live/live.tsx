// The Live page: looks inside a running job, and steers it.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format";
import type { Scene } from "../model/scene";
import { adjust } from "../state";
import { messageOf } from "../ui/answer";
import { Card, Empty, Menu, Place } from "../ui/parts";
import { ArrayCard } from "./array";
import { isThere, pace, type Desk } from "./desk";
import { Editor } from "./editor";
import type { Form, Job, JobState, Variable } from "./job";
import { Plot } from "./plot";
import { usePolled } from "./polling";
import { addedNames, Variables } from "./variables";

function describe({ state, visit, point }: JobState): string {
  if (state === "starting") return "Waiting for the ranks to start";
  if (state === "stopped") return `Stopped at visit ${count(visit)}, at ${point}`;
  return `${state === "ended" ? "Ended after" : "Running, at"} visit ${count(visit)}`;
}

function Controls({ desk, visit }: { desk: Desk; visit?: number }): JSX.Element {
  const { now, act } = desk;
  const [steps, setSteps] = useState(1);
  const isRunning = now.state === "running";
  return (
    <div class="tools">
      <div class="switch" role="group" aria-label="Steer">
        <button disabled={!isRunning} onClick={() => act("pause")}>
          Pause
        </button>
        <button disabled={!isThere(desk)} onClick={() => act("step", { count: steps })}>
          Step
        </button>
        <button disabled={now.state !== "stopped"} onClick={() => act("resume")}>
          Resume
        </button>
      </div>
      {isThere(desk) && (
        <>
          <label class="field">
            <span>Visits a step</span>
            <input
              type="number"
              class="short"
              aria-label="Visits a step"
              min="1"
              value={steps}
              onInput={(event) =>
                setSteps(Math.max(Math.floor(event.currentTarget.valueAsNumber) || 1, 1))
              }
            />
          </label>
          <label class="field short">
            <span>Rank</span>
            <Editor label="Rank" value={`${desk.rank}`} onEnter={(rank) => adjust({ rank })} />
          </label>
          <Menu
            label="Changes go to"
            choices={[
              ["", "all ranks"],
              ["one", `rank ${desk.rank} only`],
            ]}
            value={desk.state.to ?? ""}
            onChoose={(to) => adjust({ to })}
          />
        </>
      )}
      <span
        class={`ending ${now.state === "stopped" ? "warning" : ""}`}
        role="status"
        data-state={now.state}
      >
        {describe({ ...now, visit: isRunning ? Math.max(visit ?? 0, now.visit) : now.visit })}
      </span>
    </div>
  );
}

function News({ now }: { now: JobState }): JSX.Element | null {
  if (!now.hits.length && !now.messages.length) return null;
  return (
    <Card
      title="From the job"
      hint="Hits of watches, and what attached scripts have said; the latest first."
    >
      <div class="news">
        {now.hits.toReversed().map(({ text, file, line }, i) => (
          <p key={i} class="note">
            {text} <Place file={file ?? null} line={line ?? null} />
          </p>
        ))}
        {now.messages.toReversed().map(({ text, sort, rank, visit }, i) => (
          <p key={`m${i}`} class={sort === "error" ? "note" : "code"}>
            <span class="hint">
              rank {rank}, visit {count(visit)}:
            </span>{" "}
            {text}
          </p>
        ))}
      </div>
    </Card>
  );
}

function Inside({ desk, word }: { desk: Desk; word?: string }): JSX.Element {
  const names = addedNames(desk).join("\n");
  const ask = async (): Promise<{ visit?: number; variables: Variable[] }> =>
    isThere(desk) ? desk.job.ask("variables", { rank: desk.rank, names }) : { variables: [] };
  const inside = usePolled(`${desk.key} ${names}`, ask, pace(desk, 1000));
  const variables = inside.value?.variables;
  return (
    <>
      <Controls desk={desk} visit={inside.value?.visit} />
      <div class="page">
        {word !== undefined && (
          <p class="note" role="alert">
            {word}
          </p>
        )}
        <div class="columns">
          <div>{!inside.isLoading && <ArrayCard desk={desk} variables={variables ?? []} />}</div>
          <div>
            <News now={desk.now} />
            <Plot desk={desk} />
            {isThere(desk) && <Variables desk={desk} variables={variables} error={inside.error} />}
          </div>
        </div>
      </div>
    </>
  );
}

function Steered({ scene, job }: { scene: Scene; job: Job }): JSX.Element {
  const [deeds, setDeeds] = useState<{ count: number; word?: string }>({ count: 0 });
  const [hasEnded, setEnded] = useState(false);
  const ask = async (): Promise<JobState> => {
    const now = await job.ask<JobState>("state");
    setEnded(now.state === "ended");
    return now;
  };
  const { value: now, error } = usePolled(`${deeds.count}`, ask, hasEnded ? undefined : 300);
  if (!now)
    return error === undefined ? <></> : <Empty title="The job cannot be reached">{error}</Empty>;
  const act = (question: string, form?: Form, success?: string): void => {
    const end = (word?: string): void => setDeeds((old) => ({ count: old.count + 1, word }));
    job.ask(question, form).then(
      () => end(success),
      (problem) => end(messageOf(problem)),
    );
  };
  const rank = Math.max(Math.min(Math.floor(Number(scene.state.rank)) || 0, now.ranks - 1), 0);
  const key = JSON.stringify([deeds.count, rank, now.state, now.state === "running" || now.visit]);
  return <Inside desk={{ job, now, state: scene.state, rank, key, act }} word={deeds.word} />;
}

export function Live({ scene }: { scene: Scene }): JSX.Element {
  const { job } = scene.source;
  return job && scene.facts.is_steerable ? (
    <Steered scene={scene} job={job} />
  ) : (
    <Empty title="This job was not started for steering">
      To look inside a job and change it, start it with parlens run --point FILE:LINE, naming an MPI
      call in its main loop; or with --steer, if it calls parlens_point.
    </Empty>
  );
}
