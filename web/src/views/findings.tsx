import type { JSX } from "preact";
import type { Finding } from "../data/facts";
import { listed, place, seconds, share } from "../format";
import type { Scene } from "../model/scene";
import { go, selecting, type Change } from "../state";
import { Card, Empty, Link, Place } from "../ui/parts";

const VIEW_NAMES: Record<string, string> = {
  balance: "its time on each rank",
  profile: "it in the profile",
  traffic: "its messages",
  timeline: "it on the timeline",
};

function onTimeline({ start_s, end_s }: Finding): Change {
  const zoom = `${Math.floor(start_s * 1e9)}:${Math.ceil(end_s * 1e9)}`;
  return { view: "timeline", zoom, height: null, scroll: null };
}

function evidenceOf(finding: Finding): Change {
  switch (finding.why) {
    case "imbalance":
    case "serial_section":
      return { view: "balance" };
    case "shared_cores":
      return { view: "balance", of: "switched_out" };
    case "small_messages":
      return { view: "traffic", site: place(finding.file, finding.line), measure: "messages" };
    case "hot_code":
    case "fine_grain":
    case "io":
      return { view: "profile", mode: "tree", find: finding.name };
    default:
      return onTimeline(finding);
  }
}

function FindingCard({ finding, scene }: { finding: Finding; scene: Scene }): JSX.Element {
  const { name, ranks, threads, gain_s, predicted_s } = finding;
  const culprits = [ranks && listed("rank", ranks), threads && listed("thread", threads)];
  const isFault = finding.why !== "hot_code";
  const cleared = { ranks: null, phase: null, time: null, metric: null, kind: null, size: null };
  const base = { ...cleared, of: null, ...selecting(finding), run: scene.index };
  const evidence = { ...base, ...evidenceOf(finding) };
  return (
    <article class="finding" onClick={() => getSelection()?.isCollapsed && go(evidence)}>
      <div class="gain" title="What the fix would take off the run">
        <b>−{share(gain_s / (gain_s + predicted_s))}</b>
        <small>{seconds(gain_s)}</small>
      </div>
      <div>
        <h3>
          {finding.title} {name} <Place {...finding} />
          {isFault && culprits.map((text) => text && `, ${text}`)}
        </h3>
        <p>{finding.evidence}</p>
        <p>
          {finding.fix}, the run would take <b>{seconds(predicted_s)}</b>.
        </p>
        {isFault && <p class="hint">{finding.advice}</p>}
        <div class="links">
          <Link to={evidence}>See {VIEW_NAMES[`${evidence.view}`]}</Link>
          {evidence.view !== "timeline" && (
            <Link to={{ ...base, ...onTimeline(finding) }}>Timeline</Link>
          )}
          {finding.name && <Link to={{ ...base, view: "whatif" }}>What if</Link>}
        </div>
      </div>
    </article>
  );
}

export function Findings({ scene }: { scene: Scene }): JSX.Element {
  const { findings } = scene.facts;
  return (
    <Card
      title="What to change"
      hint={findings.length > 0 && "By what each fix alone would gain, in a replay of the run."}
    >
      {findings.map((finding) => (
        <FindingCard key={finding.position} finding={finding} scene={scene} />
      ))}
      {!findings.length && (
        <Empty title="No findings">
          No change that Parlens knows would shorten this run noticeably. A very short run has too
          few samples to tell.
        </Empty>
      )}
    </Card>
  );
}
