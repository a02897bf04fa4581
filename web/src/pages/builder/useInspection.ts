import { keepPreviousData, queryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, type Problem, type Schemas, useApi } from "@/api";
import { plural } from "@/format";
import { useDebounced } from "@/ui";
import { bodyToCheck, type Draft } from "./model/draft";
import { sameField } from "./model/names";
import type { NodeReport } from "./model/reports";

interface Request {
  path: { name: string };
  body: Schemas["GraphDraft"];
}

/** The server's view of the draft, a moment behind the typing. */
export interface Inspection {
  /** The draft that it is about. Previews use this one, so that they are only asked of nodes known to be sound. */
  request: Request;
  definition: number;
  all: NodeReport[];
  /** Those of the definition that is on show. */
  nodes: ReadonlyMap<string, NodeReport>;
  problems: Problem[];
  isCurrent: boolean;
  error: Error | null;
}

/** Stands in until the first inspection arrives, and is never sent. */
const noRequest: Request = { path: { name: "" }, body: { settings: {}, document: "" } };

export function useInspection(name: string, draft: Draft, definition: number): Inspection {
  const wanted = useMemo(() => JSON.stringify(bodyToCheck(draft)), [draft]);
  const settled = useDebounced(wanted, 120);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["inspection", name, settled],
    queryFn: async ({ signal }) => {
      const request = { path: { name }, body: JSON.parse(settled) as Request["body"] };
      return { request, report: await api("POST /graphs/{name}/inspect", request, signal) };
    },
    meta: { live: true },
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });
  const request = data?.request ?? noRequest;
  const keyed = useMemo(() => data?.report.nodes?.filter(keyToCheck) ?? [], [data]);
  const duplicates = useQueries({
    queries: keyed.map((node) => duplicatesQuery(request, node, false)),
    combine: (results) => results.map((result) => result.data && describeDuplicates(result.data)),
  });
  const all = useMemo(
    () =>
      data?.report.nodes?.map((node): NodeReport => ({ ...node, duplicates: duplicates[keyed.indexOf(node)] })) ?? [],
    [data, keyed, duplicates],
  );
  const nodes = useMemo(
    () => new Map(all.filter((node) => node.definition === definition).map((node) => [node.id, node])),
    [all, definition],
  );
  const isCurrent = data !== undefined && !isPlaceholderData && wanted === settled;
  return { request, definition, all, nodes, problems: data?.report.problems ?? [], isCurrent, error };
}

export function canPreview(report: NodeReport | undefined): boolean {
  return report !== undefined && report.fields.length > 0 && !report.unbuilt;
}

export function useNodePreview({ request, definition, nodes, all }: Inspection, node: string, whole = false) {
  const options = { enabled: canPreview(nodes.get(node)), keep: true, live: all.flatMap(({ object }) => object ?? []) };
  return useApi("POST /graphs/{name}/preview", { ...request, query: { definition, node, whole } }, options);
}

/** The key that was named, if all its fields are there to check. One that follows from the grain needs no check. */
export function keyToCheck(report: NodeReport | undefined): string[] | undefined {
  const isThere = (name: string) => report?.fields.some((field) => sameField(field.name, name));
  return canPreview(report) && report?.key?.every(isThere) ? report.key : undefined;
}

export function duplicatesQuery(request: Request, report: NodeReport | undefined, whole: boolean) {
  const query = { definition: report?.definition, node: report?.id ?? "", key: keyToCheck(report) ?? [], whole };
  return queryOptions({
    queryKey: ["duplicates", request, query],
    queryFn: ({ signal }) => api("POST /graphs/{name}/duplicates", { ...request, query }, signal),
    meta: { live: !whole },
    gcTime: 30_000,
  });
}

/** What is wrong with a key, or nothing. */
export function describeDuplicates({ repeated, missing }: Schemas["DuplicatesReport"]): string {
  const faults = [
    repeated > 0 && `${plural(repeated, "key is", "keys are")} on more than one row`,
    missing > 0 && `${plural(missing, "row has", "rows have")} no key`,
  ];
  return faults.filter(Boolean).join(", and ");
}
