// Small pieces that several views share.
import type { ComponentChildren, JSX } from "preact";
import type { Cube } from "../data/cube";
import { place } from "../format";
import { colourOf, type Activity } from "../model/activities";
import type { Scene } from "../model/scene";
import { go, linkTo, select, type Change, type Selection } from "../state";
import { tip } from "./tooltip";

interface Parent {
  children?: ComponentChildren;
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Card(props: Parent & { title: string; hint?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.hint && <p class="hint">{props.hint}</p>}
      {props.children}
    </section>
  );
}

export function Stat(props: { label: string; value: string; note?: string }): JSX.Element {
  return (
    <div class="stat" data-stat={props.label}>
      <span>{props.label}</span>
      <b>{props.value}</b>
      {props.note && <small>{props.note}</small>}
    </div>
  );
}

export function Link(
  props: Parent & { to: Change; class?: string; isHere?: boolean },
): JSX.Element {
  const follow = (event: MouseEvent): void => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(props.to);
  };
  const current = props.isHere ? "page" : undefined;
  return (
    <a href={linkTo(props.to)} class={props.class} aria-current={current} onClick={follow}>
      {props.children}
    </a>
  );
}

/** A source line, which a click shows. */
export function Place(selection: Selection): JSX.Element | null {
  const show = (event: MouseEvent): void => {
    event.stopPropagation();
    select({ name: selection.name, file: selection.file, line: selection.line });
  };
  return selection.file ? (
    <button class="place" title={selection.file} onClick={show}>
      {place(selection.file, selection.line)}
    </button>
  ) : null;
}

export type Choices = [value: string, label: string][];

interface ChoiceProps {
  label: string;
  choices: Choices;
  value: string;
  onChoose: (value: string) => void;
}

export function Switch({ label, choices, value, onChoose }: ChoiceProps): JSX.Element {
  return (
    <div class="switch" role="group" aria-label={label}>
      {choices.map(([each, text]) => (
        <button key={each} aria-pressed={each === value} onClick={() => onChoose(each)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Menu({ label, choices, value, onChoose }: ChoiceProps): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(e) => onChoose(e.currentTarget.value)}>
        {choices.map(([each, text]) => (
          <option key={each} value={each}>
            {text.length > 90 ? `${text.slice(0, 89)}…` : text}
          </option>
        ))}
      </select>
    </label>
  );
}

export interface Segment {
  colour: string;
  /** Of the whole width. */
  fraction: number;
  tip?: string;
}

export function Bar({
  segments,
  class: sort,
}: {
  segments: Segment[];
  class?: string;
}): JSX.Element {
  return (
    <span class={`bar ${sort ?? ""}`}>
      {segments.map(({ colour, fraction, tip: text }, i) => {
        const style = { width: `${100 * fraction}%`, background: colourOf(colour) };
        return fraction > 0 && <i key={i} style={style} {...(text ? tip(() => text) : {})} />;
      })}
    </span>
  );
}

export function Swatch({ colour }: { colour: string }): JSX.Element {
  return <i class="swatch" style={{ background: colourOf(colour) }} />;
}

export function Legend({ of, children }: Parent & { of: readonly Activity[] }): JSX.Element {
  return (
    <div class="legend">
      {of.map(({ key, label, meaning }) => (
        <span key={key} title={meaning}>
          <Swatch colour={key} />
          {label}
        </span>
      ))}
      {children}
    </div>
  );
}

export function Note({ children }: Parent): JSX.Element {
  return <p class="note">{children}</p>;
}

/** Says what a file has had to leave out of these figures. */
export function Coarseness({ scene, cube }: { scene: Scene; cube: Cube }): JSX.Element | null {
  const { limits } = scene.source;
  const lacks = [
    limits && scene.ranks && cube.block > 1 && `Ranks count in whole blocks of ${cube.block}.`,
    limits?.isPruned && "The smallest call paths count for their callers.",
    cube.isCut && "The smallest figures are left out.",
  ].filter(Boolean);
  return lacks.length ? <Note>To keep this page small: {lacks.join(" ")}</Note> : null;
}
