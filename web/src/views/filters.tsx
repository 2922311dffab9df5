import type { JSX } from "preact";
import { overlaps, parseRanges } from "../data/ranges";
import { seconds } from "../format";
import type { Scene } from "../model/scene";
import { adjust, go } from "../state";
import { Menu, type Choices } from "../ui/parts";

/** Why the typed list of ranks selects nothing, if it does. */
function faultOf({ state, facts }: Scene): string | undefined {
  if (!state.ranks) return undefined;
  const ranges = parseRanges(state.ranks);
  if (!ranges) return "not a list such as 0-3,8";
  const last = facts.run.ranks - 1;
  return overlaps(ranges, 0, last) ? undefined : `the last rank is ${last}`;
}

export function Filters({ scene, hasTime }: { scene: Scene; hasTime: boolean }): JSX.Element {
  const { facts, state, stretch, source } = scene;
  const fault = faultOf(scene);
  const choices: Choices = [["", "Whole run"]];
  for (const { name } of facts.phases)
    if (source.limits?.phases.includes(name) ?? true) choices.push([`:${name}`, name]);
  if (stretch && !stretch.phase)
    choices.push([
      "time",
      `${seconds(stretch.to - stretch.from)} from ${seconds(stretch.from)} on`,
    ]);
  return (
    <div class="filters">
      {(facts.run.ranks > 1 || state.ranks) && (
        <label class="field">
          {fault && <em>{fault}</em>}
          <span>Ranks</span>
          <input
            aria-label="Ranks"
            aria-invalid={fault !== undefined}
            size={14}
            placeholder="all, or 0-3,8"
            value={state.ranks ?? ""}
            onInput={(event) => adjust({ ranks: event.currentTarget.value, scroll: null })}
          />
        </label>
      )}
      {hasTime && choices.length > 1 && (
        <Menu
          label="Phase"
          choices={choices}
          value={stretch ? (stretch.phase ? `:${stretch.phase}` : "time") : ""}
          onChoose={(chosen) => go({ phase: chosen.slice(1), time: null })}
        />
      )}
    </div>
  );
}
