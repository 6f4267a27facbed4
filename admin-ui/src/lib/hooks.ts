import { useCallback, useEffect, useRef, useState } from "preact/hooks";

export interface Query<T> {
  /** The latest answer. It outlasts a later failure, so a page need not go blank. */
  data?: T;
  error?: unknown;
  reload: () => void;
}

/**
 * Fetches now, whenever `key` changes, and `everyMs` after each answer while the tab is in view.
 * An answer for an earlier key is dropped.
 */
export function useQuery<T>(fetch: () => Promise<T>, key = "", everyMs = 0): Query<T> {
  const [state, setState] = useState<{ data?: T; error?: unknown }>({});
  const [round, setRound] = useState(0);
  const latest = useRef(fetch);
  latest.current = fetch;

  useEffect(() => {
    let wanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const later = () => {
      timer = setTimeout(() => (document.hidden ? later() : run()), everyMs);
    };
    const settle = (change: { data?: T; error: unknown }) => {
      if (!wanted) return;
      setState((before) => ({ ...before, ...change }));
      if (everyMs > 0) later();
    };
    const run = () => {
      latest.current().then(
        (data) => settle({ data, error: undefined }),
        (error: unknown) => settle({ error }),
      );
    };
    run();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key, round, everyMs]);

  return { ...state, reload: useCallback(() => setRound((n) => n + 1), []) };
}

export interface Pages<T> extends Query<T> {
  number: number;
  previous?: () => void;
  next?: () => void;
}

/** Walks a listing by its page tokens. A new `key`, such as a search, starts from the first page. */
export function usePages<T extends { nextPageToken: string }>(
  fetch: (pageToken: string) => Promise<T>,
  key = "",
  everyMs = 0,
): Pages<T> {
  const [trail, setTrail] = useState({ key, tokens: [] as string[] });
  if (trail.key !== key) setTrail({ key, tokens: [] });
  const tokens = trail.key === key ? trail.tokens : [];
  const token = tokens.at(-1) ?? "";
  const query = useQuery(() => fetch(token), `${key}\n${token}`, everyMs);
  const following = query.data?.nextPageToken;
  return {
    ...query,
    number: tokens.length + 1,
    previous: token ? () => setTrail({ key, tokens: tokens.slice(0, -1) }) : undefined,
    // Until the page arrives, its token is the one that was just followed.
    next: following
      ? () => setTrail({ key, tokens: following === token ? tokens : [...tokens, following] })
      : undefined,
  };
}

export interface Action {
  busy: boolean;
  error?: unknown;
  /** Does nothing while an earlier run lasts, so a double click acts once. */
  run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const running = useRef(false);
  const finish = (error?: unknown) => {
    running.current = false;
    setState({ busy: false, error });
  };
  const run = (work: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    Promise.resolve()
      .then(work)
      .then(() => finish(), finish);
  };
  return { ...state, run };
}
