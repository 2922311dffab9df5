// Asks a running job the same thing again and again.
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, type Answer } from "../ui/answer";

const AFTER_ERROR_MS = 1000;

/** One question at a time, `everyMs` apart. With none, only when the key changes. */
export function usePolled<T>(key: string, ask: () => Promise<T>, everyMs?: number): Answer<T> {
  const [last, setLast] = useState<{ value?: T; error?: string }>({});
  const latest = useRef(ask);
  latest.current = ask;
  useEffect(() => {
    let isWanted = true;
    let timer: ReturnType<typeof setTimeout>;
    const look = async (isFirst: boolean): Promise<void> => {
      const start = performance.now();
      const answer =
        isFirst || !document.hidden
          ? await latest.current().then(
              (value) => ({ value, error: undefined }),
              (error) => ({ error: messageOf(error) }),
            )
          : undefined;
      if (!isWanted) return;
      const pause = answer?.error ? AFTER_ERROR_MS : start + (everyMs ?? 0) - performance.now();
      // The job works on the next answer while this one is drawn.
      if (everyMs !== undefined && pause <= 0 && answer) void look(false);
      else if (everyMs !== undefined) timer = setTimeout(() => void look(false), pause);
      if (answer) setLast(answer);
    };
    void look(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, everyMs]);
  return { ...last, isLoading: last.value === undefined && last.error === undefined };
}
