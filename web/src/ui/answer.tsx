// Waiting for data.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Progress, Source } from "../data/source";
import { share } from "../format";
import { Empty } from "./parts";

export interface Answer<T> {
  /** The last that came, which stays while the next is on its way. */
  value?: T;
  error?: string;
  isLoading: boolean;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Asks again whenever the key changes. */
export function useAnswer<T>(key: string, ask: () => Promise<T>): Answer<T> {
  const [last, setLast] = useState<{ key?: string; value?: T; error?: string }>({});
  useEffect(() => {
    let isWanted = true;
    ask().then(
      (value) => isWanted && setLast({ key, value }),
      (error) => isWanted && setLast({ key, error: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [key]);
  const isLoading = last.key !== key;
  return { value: last.value, error: isLoading ? undefined : last.error, isLoading };
}

/** Shows nothing unless the wait is long enough to notice. */
export function Working({ source }: { source: Source }): JSX.Element {
  const [progress, setProgress] = useState<Progress>();
  useEffect(() => {
    const look = (): void => void source.progress().then(setProgress, () => {});
    const timer = setInterval(look, 500);
    return () => clearInterval(timer);
  }, [source]);
  return (
    <div class="working" role="status" aria-busy="true" hidden={!progress}>
      <progress value={progress?.share || undefined} />
      {progress?.stage ?? "loading"}
      {progress?.share ? ` ${share(progress.share)}` : "…"}
    </div>
  );
}

export function Awaited<T>(props: {
  answer: Answer<T>;
  source: Source;
  children: (value: T) => ComponentChildren;
}): JSX.Element {
  const { value, error, isLoading } = props.answer;
  return (
    <>
      {isLoading && <Working source={props.source} />}
      {error !== undefined && <Empty title="This cannot be shown">{error}</Empty>}
      {value !== undefined && props.children(value)}
    </>
  );
}
