import type { JSX } from "preact";
import { useState } from "preact/hooks";

/** A text that follows `value` until it is typed in. Enter takes it, and Escape gives up. */
export function Editor(props: {
  label: string;
  value: string;
  placeholder?: string;
  onEnter: (typed: string) => void;
}): JSX.Element {
  const [typed, setTyped] = useState<string>();
  const press = (event: KeyboardEvent & { currentTarget: HTMLInputElement }): void => {
    event.stopPropagation();
    if (event.key === "Enter") props.onEnter(event.currentTarget.value.trim());
    if (event.key === "Enter" || event.key === "Escape") event.currentTarget.blur();
  };
  return (
    <input
      class="editor code"
      aria-label={props.label}
      placeholder={props.placeholder}
      spellcheck={false}
      value={typed ?? props.value}
      onClick={(event) => event.stopPropagation()}
      onFocus={(event) => setTyped(event.currentTarget.value)}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onBlur={() => setTyped(undefined)}
      onKeyDown={press}
    />
  );
}
