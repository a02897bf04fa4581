import { useMutation } from "@tanstack/react-query";
import { useCallback, useEffect, useState } from "react";
import { api, queryClient, reloadDefinitions, type Schemas } from "@/api";
import { bodyToSave, type Draft, draftOf } from "./model/draft";
import { newDocument } from "./model/graph";
import { record, redo, startHistory, undo } from "./model/history";

export type Stored = Schemas["StoredGraph"];

/** The draft that is on disk, as far as this page has seen. A new transform has no name or revision. */
interface Base {
  draft: Draft;
  name?: string;
  revision?: string;
}

const baseOf = (stored: Stored): Base => ({ draft: draftOf(stored), name: stored.name, revision: stored.revision });

const queryKey = ["GET /graphs/{name}"];

/** The page hears of a change to the cache a moment later, and until then holds a version that was replaced. */
const isCached = (stored: Stored) =>
  queryClient.getQueriesData<Stored>({ queryKey }).some(([, cached]) => cached === stored);

/** Replaces the cached version, which would otherwise pass for a newer one. */
async function remember(stored: Stored) {
  await queryClient.cancelQueries({ queryKey });
  queryClient.setQueriesData<Stored>({ queryKey }, (old) => (old?.name === stored.name ? stored : old));
}

/** Holds a transform's edits. It follows the file on disk while there are none, and never saves over a change there. */
export function useDraft(onDisk: Stored | undefined) {
  const [base, setBase] = useState<Base>(() =>
    onDisk ? baseOf(onDisk) : { draft: { document: newDocument(), settings: {} } },
  );
  const [history, setHistory] = useState(() => startHistory(base.draft));

  const edit = useCallback((change: (draft: Draft) => Draft, merge?: string) => {
    const at = Date.now();
    setHistory((old) => record(old, change(old.present), merge, at));
  }, []);

  /** Takes what is on disk, as a step that can be undone. */
  const adopt = useCallback(
    (stored: Stored) => {
      const next = baseOf(stored);
      setBase(next);
      edit(() => next.draft);
    },
    [edit],
  );

  const save = useMutation({
    mutationFn: async ({ name, takeOver }: { name: string; takeOver: boolean }) => {
      const draft = history.present;
      const saved = await api("PUT /graphs/{name}", {
        path: { name },
        body: { ...bodyToSave(draft), revision: base.revision, take_over: takeOver },
      });
      await remember(saved);
      setBase({ draft, name: saved.name, revision: saved.revision });
      setHistory((old) => ({ ...old, open: undefined }));
      void reloadDefinitions();
      return saved;
    },
  });

  const load = useMutation({
    mutationFn: async (name: string) => {
      const stored = await api("GET /graphs/{name}", { path: { name } });
      await remember(stored);
      adopt(stored);
    },
  });

  const isDirty = history.present !== base.draft;
  const isSettled = base.revision !== undefined && !save.isPending && !load.isPending;
  const newer = isSettled && onDisk && isCached(onDisk) && onDisk.revision !== base.revision ? onDisk : undefined;
  useEffect(() => {
    if (newer && !isDirty) adopt(newer);
  }, [newer, isDirty, adopt]);

  return {
    name: base.name,
    revision: base.revision,
    draft: history.present,
    isDirty,
    /** The version on disk, if it has changed under unsaved edits. */
    newer: isDirty ? newer : undefined,
    edit,
    load,
    save,
    undo: history.past.length > 0 ? () => setHistory(undo) : undefined,
    redo: history.future.length > 0 ? () => setHistory(redo) : undefined,
  };
}
