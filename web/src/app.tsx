// The frame of the page: its heading, its tabs, and a pane for each run that is shown.
import type { FunctionComponent, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Facts } from "./data/facts";
import type { Source } from "./data/source";
import { baseName } from "./format";
import { Heading, Alarm, runLabels, useTheme } from "./heading";
import { Live } from "./live/live";
import { sceneOf, type Scene } from "./model/scene";
import { useViewState } from "./state";
import { Timeline } from "./timeline/timeline";
import { messageOf } from "./ui/answer";
import { Link } from "./ui/parts";
import { Advice } from "./views/advice";
import { Balance } from "./views/balance";
import { Compare } from "./views/compare";
import { Filters } from "./views/filters";
import { Overview } from "./views/overview";
import { Problems } from "./views/problems";
import { Profile } from "./views/profile";
import { SourcePane } from "./views/source_pane";
import { Traffic } from "./views/traffic";
import { WhatIf } from "./views/what_if";

interface View {
  key: string;
  label: string;
  /** Undefined for the comparison and the advice, which take all runs. */
  Body?: FunctionComponent<{ scene: Scene }>;
  filters?: "ranks" | "all";
}

const OVERVIEW: View = { key: "overview", label: "Overview", Body: Overview };
const ADVICE: View = { key: "advice", label: "Advice" };
const VIEWS: View[] = [
  ADVICE,
  OVERVIEW,
  { key: "profile", label: "Profile", Body: Profile, filters: "all" },
  { key: "balance", label: "Balance", Body: Balance, filters: "all" },
  { key: "traffic", label: "Traffic", Body: Traffic, filters: "all" },
  { key: "timeline", label: "Timeline", Body: Timeline, filters: "ranks" },
  { key: "whatif", label: "What if", Body: WhatIf },
  { key: "problems", label: "Problems", Body: Problems },
  { key: "live", label: "Live", Body: Live },
  { key: "compare", label: "Compare" },
];

const LOOK_EVERY_MS = 1000;

/** Follows the runs that are still going on, for as long as the page can be seen. */
function useFacts(sources: Source[]): { facts?: Facts[]; error?: string } {
  const [last, setLast] = useState<{ facts?: Facts[]; error?: string }>({});
  const isLive = (facts: Facts, i: number): boolean =>
    facts.run.ended === "running" && !sources[i]?.limits;
  useEffect(() => {
    if (last.error || (last.facts && !last.facts.some(isLive))) return;
    const look = (): void => {
      if (last.facts && document.hidden) return setLast({ ...last });
      Promise.all(sources.map((source) => source.facts())).then(
        (facts) => setLast({ facts }),
        (error) => setLast({ ...last, error: messageOf(error) }),
      );
    };
    const timer = setTimeout(look, last.facts ? LOOK_EVERY_MS : 0);
    return () => clearTimeout(timer);
  }, [last]);
  return last;
}

function ProblemCount({ scenes }: { scenes: Scene[] }): JSX.Element | null {
  const all = scenes.flatMap(({ facts }) => [...new Set(facts.problems.map(({ id }) => id))]);
  return all.length ? <span class="badge">{all.length}</span> : null;
}

export function App({ sources }: { sources: Source[] }): JSX.Element {
  const state = useViewState();
  const isDark = useTheme(state.theme);
  const { facts, error } = useFacts(sources);
  const scenes = sources.flatMap((source, i) =>
    facts?.[i] ? sceneOf(source, facts[i], state, sources.length > 1 ? i : undefined) : [],
  );
  const mayBeSteered = scenes.some(
    (each) =>
      each.source.job && (each.facts.is_steerable === 1 || each.facts.run.ended === "running"),
  );
  const advised = scenes.find((each) => each.facts.advice.length);
  const isOffered: Record<string, boolean> = {
    advice: advised !== undefined,
    live: mayBeSteered,
    compare: sources.length > 1,
  };
  const views = VIEWS.filter(({ key }) => isOffered[key] ?? true);
  const view = views.find(({ key }) => key === state.view) ?? views[0] ?? OVERVIEW;
  const chosen = scenes[Number(state.run)];
  const shown = chosen && view.Body ? [chosen] : scenes;
  const first = shown[0];
  useEffect(() => {
    document.title = `${sources.map(({ name }) => baseName(name)).join(", ")} · Parlens`;
  }, []);
  if (!first) return <Alarm error={error} />;
  const labels = runLabels(sources);
  return (
    <>
      <Heading scenes={scenes} shown={shown} isDark={isDark} />
      <nav>
        <div class="tabs">
          {views.map((each) => (
            <Link key={each.key} to={{ view: each.key, sort: null }} isHere={each === view}>
              {each.label}
              {each.key === "problems" && <ProblemCount scenes={shown} />}
            </Link>
          ))}
        </div>
        {view.filters && <Filters scene={first} hasTime={view.filters === "all"} />}
      </nav>
      <Alarm error={error} />
      <main>
        {view.Body ? (
          shown.map((scene) => (
            <div class={`pane ${view.key}`} key={`${view.key} ${scenes.indexOf(scene)}`}>
              {shown.length > 1 && <h2 class="pane-title">{labels[scenes.indexOf(scene)]}</h2>}
              {view.Body && <view.Body scene={scene} />}
            </div>
          ))
        ) : advised && view === ADVICE ? (
          <Advice scene={advised} measured={scenes.find((each) => !each.facts.advice.length)} />
        ) : (
          <div class="pane compare">
            <Compare scenes={scenes} labels={labels} />
          </div>
        )}
        {(state.item ?? state.file) && <SourcePane scenes={shown} view={view.key} />}
      </main>
    </>
  );
}
