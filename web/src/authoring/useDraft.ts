import { useMemo, useState } from "react";
import { useNavigate, useParams } from "react-router";
import {
  api,
  ApiError,
  parseJSON,
  reloadDefinitions,
  toJSON,
  useApi,
  useDefinitions,
  useSaveDefinition,
  type Definition,
  type Schemas,
  type Section,
} from "@/api";
import { editLink } from "@/links";
import { toast, useDebounced } from "@/ui";
import { freeName, nameFault } from "./names";
import { asSettings, type Settings } from "./settings";

export interface Content {
  settings: Settings;
  text?: string;
}

export type PlacedProblem = Schemas["PlacedProblem"];

/** How an editor's state stands to a definition. */
export interface Form<State> {
  section: Section;
  read: (content: Content) => State;
  write: (state: State) => Content;
  /** What the person must still fill in. */
  missing?: (state: State) => string | undefined;
  /** Whether there is enough to check. By default there is once nothing is missing. */
  checkable?: (state: State) => boolean;
  /** The name that a new definition has until one is typed. */
  suggestName: (state: State) => string;
}

export const contentOf = ({ settings, text }: Definition): Content => ({ settings: asSettings(settings), text });

/** For an editor whose state is the settings themselves. */
export const plainForm = { read: ({ settings }: Content) => settings, write: (settings: Settings) => ({ settings }) };

/** A problem's message, without the name of the definition that it is in. */
export const ownMessage = ({ subject, message }: PlacedProblem) =>
  subject ? message.slice(`${subject}: `.length) : message;

/** Checks a definition as it is edited. */
function useCheck(section: Section, name: string, content: Content | undefined) {
  const typed = content ? toJSON({ path: { section, name }, body: content }) : "";
  const settled = useDebounced(typed);
  const input = useMemo(
    () =>
      (settled ? parseJSON(settled) : { path: {}, body: {} }) as {
        path: { section: Section; name: string };
        body: Content;
      },
    [settled],
  );
  const query = useApi("POST /definitions/{section}/{name}/check", input, {
    enabled: settled !== "",
    keep: true,
    live: "definitions",
  });
  const report = typed === "" ? undefined : query.data;
  const own = (report?.own ?? []).map((problem) => ({
    ...problem,
    message: ownMessage(problem),
  }));
  const faulty = own.some((problem) => !problem.warning);
  return {
    own,
    faulty,
    /** What saving would break in other definitions. */
    elsewhere: faulty
      ? []
      : (report?.problems ?? []).filter(({ message }) => !report?.own?.some((problem) => problem.message === message)),
    error: typed === "" ? null : query.error,
    /** The answer is still that for an earlier edit. */
    behind: typed !== "" && (typed !== settled || query.isPlaceholderData),
    /** There is not enough to check yet. */
    idle: typed === "",
    /** The last checked edit, as a preview takes it, and whether it can be computed. */
    input,
    passed: report !== undefined && !query.isPlaceholderData && !faulty,
  };
}

export type Draft<State> = ReturnType<typeof useDraft<State>>;

/**
 * Holds an edit of a definition, with the revision that it started from. While nothing is edited it follows the
 * file. After that, a change on disk is a conflict that the person settles.
 */
export function useDraft<State>(form: Form<State>, saved: Definition | undefined, blank: Content) {
  const { section } = form;
  const navigate = useNavigate();
  const addressed = useParams().name;
  const { definitions } = useDefinitions(section);
  const mutation = useSaveDefinition();
  // What is still unfinished is not written, but is an edit too.
  const fingerprint = (state: State) => toJSON([form.write(state), form.missing?.(state)]);
  const [base, setBase] = useState(saved);
  const [state, setState] = useState(() => form.read(saved ? contentOf(saved) : blank));
  const [pristine, setPristine] = useState(() => fingerprint(state));
  const [typedName, setName] = useState<string>();
  const [saving, setSaving] = useState(false);
  const [refusal, setRefusal] = useState<Error>();

  const content = form.write(state);
  const missing = form.missing?.(state);
  const dirty = fingerprint(state) !== pristine;
  const suggestedName = freeName(form.suggestName(state), definitions);
  const name = base?.name ?? typedName ?? suggestedName;
  const badName = base || saving ? undefined : nameFault(name, definitions);
  const check = useCheck(
    section,
    badName ? suggestedName : name,
    (form.checkable?.(state) ?? !missing) ? content : undefined,
  );

  /** Takes the file's version as the one that a save replaces, and also as the edit unless that is to be kept. */
  const rebase = (keepEdit: boolean) => {
    const read = saved && form.read(contentOf(saved));
    setBase(saved);
    setRefusal(undefined);
    setPristine(read ? fingerprint(read) : "");
    if (read && !keepEdit) setState(read);
    if (!saved) setName(name);
  };
  const moved = base !== undefined && !saving && saved?.revision !== base.revision;
  if (moved && saved && !dirty) rebase(false);

  /** Waits for the file to have the edit, and goes on from the definition that it then has. */
  const store = async (write: () => Promise<Definition | undefined>) => {
    setSaving(true);
    try {
      const definition = await write();
      setBase(definition);
      setPristine(fingerprint(state));
      setRefusal(undefined);
      toast(`Saved ${name} in ${definition?.at.file}.`);
      // A new definition's own page takes over. Until then this one stays busy, since an edit made on it would be lost.
      if (!saved && definition && definition.name !== addressed)
        return await navigate(editLink(definition) ?? "/", { replace: true, state: { saved: true } });
    } catch (error) {
      setRefusal(error as Error);
      if (error instanceof ApiError && error.status === 409) await reloadDefinitions();
    }
    setSaving(false);
  };

  const save = async (takeOver = false) => {
    if (saving) return;
    const obstacle = badName ?? missing;
    if (obstacle) return setRefusal(new Error(obstacle));
    const request = { section, name, ...content, revision: base?.revision, take_over: takeOver };
    await store(async () => (await mutation.mutateAsync(request)).definition);
  };

  /** The edit has been saved by way of a branch. */
  const promoted = () => store(() => api("GET /definitions/{section}/{name}", { path: { section, name } }));

  const edit = (next: State | ((state: State) => State)) => {
    setState(next);
    setRefusal(undefined);
  };

  return {
    section,
    base,
    saved,
    state,
    edit,
    content,
    dirty,
    missing,
    name,
    setName,
    badName,
    check,
    conflict: moved,
    rebase,
    save,
    promoted,
    saving,
    refusal,
  };
}

/** The problems under some keys of the definition. */
export const problemsAt = (problems: PlacedProblem[], ...keys: string[]) =>
  problems.filter(({ setting }) => keys.every((key, i) => setting?.[i] === key));

export const problemsOutside = (problems: PlacedProblem[], ...keys: string[]) =>
  problems.filter(({ setting }) => !keys.includes(setting?.[0] ?? ""));
