export interface History<State> {
  past: State[];
  present: State;
  future: State[];
  /** What the last change was to, and when, if the next may join it. */
  open?: { merge: string; at: number } | undefined;
}

const mostSteps = 200;
const pauseMs = 1500;

export function startHistory<State>(present: State): History<State> {
  return { past: [], present, future: [] };
}

/** Changes with one `merge`, such as the keystrokes in a field, are one step until there is a pause. */
export function record<State>(
  history: History<State>,
  present: State,
  merge: string | undefined,
  at: number,
): History<State> {
  const joins = merge !== undefined && history.open?.merge === merge && at - history.open.at < pauseMs;
  const past = joins ? history.past : [...history.past, history.present].slice(-mostSteps);
  return { past, present, future: [], open: merge === undefined ? undefined : { merge, at } };
}

export function undo<State>(history: History<State>): History<State> {
  const present = history.past.at(-1);
  return present === undefined
    ? history
    : { past: history.past.slice(0, -1), present, future: [history.present, ...history.future] };
}

export function redo<State>(history: History<State>): History<State> {
  const [present, ...future] = history.future;
  return present === undefined ? history : { past: [...history.past, history.present], present, future };
}
