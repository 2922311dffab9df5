// Fetches the timeline's pictures. Many rows get a draft at once, and more detail at rest.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Framing, Source } from "../data/source";
import { messageOf } from "../ui/answer";
import { draftOf } from "./stage";
import type { Picture } from "./strips";

export const NO_PICTURE: Picture = { strips: new Map(), calls: new Map() };
const DEEPEST = 14;
const REST_MS = 200;

interface Fetched {
  key?: string;
  picture: Picture;
  columns: number;
  /** What to ask for next, if this is a draft. */
  sharper?: Framing;
  /** Of the deepest stack so far, so that rows keep their height while zooming. */
  depth: number;
  error?: string;
}

/** One draft is on its way at a time, and then the latest that is wanted. */
export function usePictures(source: Source): [Fetched, (key: string, framing: Framing) => void] {
  const [fetched, setFetched] = useState<Fetched>({ picture: NO_PICTURE, columns: 1, depth: 1 });
  const isBusy = useRef(false);
  const take = (picture: Picture, facts: Omit<Fetched, "picture" | "depth">): void => {
    let { depth } = fetched;
    for (const call of picture.calls.values()) depth = Math.max(depth, call.depth + 1);
    isBusy.current = false;
    setFetched({ ...facts, picture, depth: Math.min(depth, DEEPEST) });
  };
  useEffect(() => {
    const { key, sharper } = fetched;
    if (!sharper) return;
    let isWanted = true;
    const replace = (picture: Picture): void => {
      if (isWanted && !isBusy.current) take(picture, { key, columns: sharper.columns });
    };
    const ask = (): void =>
      void (isBusy.current || source.picture(sharper).then(replace, () => {}));
    const timer = setTimeout(ask, REST_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [fetched]);
  const want = (key: string, framing: Framing): void => {
    if (isBusy.current || key === fetched.key || !framing.lanes.length) return;
    isBusy.current = true;
    const draft = draftOf(framing);
    const sharper = draft.columns < framing.columns ? framing : undefined;
    source.picture(draft).then(
      (picture) => take(picture, { key, columns: draft.columns, sharper }),
      (error) => take(NO_PICTURE, { key, columns: 1, error: messageOf(error) }),
    );
  };
  return [fetched, want];
}
