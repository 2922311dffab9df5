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
      let due = performance.now() + (everyMs ?? 0);
      if (isFirst || !document.hidden) {
        const answer = await latest.current().then(
          (value) => ({ value, error: undefined }),
          (error) => ({ error: messageOf(error) }),
        );
        if (isWanted) setLast(answer);
        if (answer.error) due += AFTER_ERROR_MS;
      }
      if (isWanted && everyMs !== undefined)
        timer = setTimeout(() => void look(false), due - performance.now());
    };
    void look(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, everyMs]);
  return { ...last, isLoading: last.value === undefined && last.error === undefined };
}
