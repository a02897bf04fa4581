import { keepPreviousData, useMutation, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, ApiError, type Answer, type Input, type Route } from "./client";
import { queryClient, type Live } from "./live";
import { useReadOnly } from "./readonly";
import type { LakeObject, Schemas, Section } from "./types";

interface Options {
  enabled?: boolean;
  /** True by default. */
  live?: Live;
  /** Go on showing the last answer while one for new input loads. */
  keep?: boolean;
}

/** Reads a route, GET or POST, and keeps the answer current. */
export function useApi<R extends Route>(route: R, input: Input<R>, { enabled, live = true, keep }: Options = {}) {
  const call = api as unknown as (route: R, input: Input<R>, signal: AbortSignal) => Promise<Answer<R>>;
  return useQuery<Answer<R>>({
    queryKey: [route, input],
    queryFn: ({ signal }) => call(route, input, signal),
    enabled,
    meta: { live },
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

export const useStatus = () => useApi("GET /status", {});

/** A server that has never read its files lists nothing. That is their fault, and not an empty project. */
function useUnlessUnread<T>(query: UseQueryResult<T>, listed: unknown[] | null | undefined) {
  const { error } = useApi("GET /status", {}, { enabled: false }); // the banner asks; asking again would clear the error
  return error?.problems.length && query.data && !listed?.length ? ({ ...query, error } as UseQueryResult<T>) : query;
}

export function useLineage() {
  const query = useApi("GET /lineage", {}, { live: "definitions" });
  return useUnlessUnread(query, query.data?.steps);
}

/** The definitions as they are written, each with its text and revision. A read-only session has none. */
export function useDefinitions(section?: Section) {
  const asked = useApi("GET /definitions", {}, { live: "definitions", enabled: !useReadOnly() });
  const query = useUnlessUnread(asked, asked.data?.definitions);
  const definitions = useMemo(
    () => (query.data?.definitions ?? []).filter((d) => !section || d.section === section),
    [query.data, section],
  );
  return { query, definitions };
}

/** One definition as it is on disk now, if there is one. An editor keeps the revision that it started from. */
export function useDefinition(section: Section, name: string | undefined) {
  const { query, definitions } = useDefinitions(section);
  return { query, definition: definitions.find((d) => d.name.toLowerCase() === name?.toLowerCase()) };
}

export const objectName = ({ layer, object }: Schemas["Name"]) => (layer === "lake" ? object : `${layer}.${object}`);

/** Every object that a definition writes, with its fields. */
export function useObjects() {
  const query = useLineage();
  const objects = useMemo(
    () =>
      (query.data?.steps ?? []).flatMap(({ kind, name, writes }) =>
        (writes ?? []).map((table): LakeObject => ({
          ...table.name,
          name: objectName(table.name),
          fields: table.fields ?? [],
          key: table.key ?? [],
          writer: { kind, name },
        })),
      ),
    [query.data],
  );
  return { query, objects };
}

/** Resolves when the definitions on show are those on disk. */
export async function reloadDefinitions() {
  await queryClient.invalidateQueries({ predicate: (query) => query.meta?.live === "definitions", refetchType: "all" });
}

interface Named {
  section: Section;
  name: string;
}

/** Saves a definition. It fails with 409 if the revision is not the one on disk, and with 422 if it adds a fault. */
export function useSaveDefinition() {
  return useMutation({
    mutationFn: ({ section, name, ...body }: Named & Schemas["DraftDefinition"]) =>
      api("PUT /definitions/{section}/{name}", { path: { section, name }, body }),
    onSuccess: reloadDefinitions,
  });
}

export function useRemoveDefinition() {
  return useMutation({
    mutationFn: ({ section, name, revision }: Named & { revision?: string }) =>
      api("DELETE /definitions/{section}/{name}", { path: { section, name }, query: { revision } }),
    onSuccess: reloadDefinitions,
  });
}

/** Why a run did not succeed. */
export function failureOf(run: Schemas["RunState"]) {
  const failed = run.report?.steps?.find((step) => step.mode === "failed");
  if (failed) return `${failed.name} ${failed.held ? "is held" : "failed"}: ${failed.reason}`;
  return run.error ?? (run.state === "canceled" ? "The run was canceled." : "The run did not finish; see Runs.");
}

/** Runs definitions with what they read, to the end. A run that does not succeed is an error. */
export async function runToEnd(body: Schemas["RunRequest"]): Promise<Schemas["RunState"]> {
  const run = await api("POST /runs", { query: { wait: true }, body });
  if (run.state !== "succeeded") throw new ApiError(422, failureOf(run));
  return run;
}

export const useRun = () => useMutation({ mutationFn: runToEnd });
