import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, type Problem, type Schemas, useApi } from "@/api";
import { useDebounced } from "@/ui";
import { bodyToCheck, type Draft } from "./model/draft";
import type { NodeReport } from "./model/reports";

/** The server's view of the draft, a moment behind the typing. */
export interface Inspection {
  /** The draft that it is about. Previews use this one, so that they are only asked of nodes known to be sound. */
  request: { path: { name: string }; body: Schemas["GraphDraft"] } | undefined;
  definition: number;
  all: NodeReport[];
  /** Those of the definition that is on show. */
  nodes: ReadonlyMap<string, NodeReport>;
  problems: Problem[];
  isCurrent: boolean;
  error: Error | null;
}

export function useInspection(name: string, draft: Draft, definition: number): Inspection {
  const wanted = useMemo(() => JSON.stringify(bodyToCheck(draft)), [draft]);
  const settled = useDebounced(wanted, 150);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["inspection", name, settled],
    queryFn: async ({ signal }) => {
      const request = { path: { name }, body: JSON.parse(settled) as Schemas["GraphDraft"] };
      return { request, report: await api("POST /graphs/{name}/inspect", request, signal) };
    },
    meta: { live: true },
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });
  const all = data?.report.nodes;
  const nodes = useMemo(
    () => new Map(all?.filter((node) => node.definition === definition).map((node) => [node.id, node])),
    [all, definition],
  );
  const isCurrent = data !== undefined && !isPlaceholderData && wanted === settled;
  return {
    request: data?.request,
    definition,
    all: all ?? [],
    nodes,
    problems: data?.report.problems ?? [],
    isCurrent,
    error,
  };
}

export function canPreview(report: NodeReport | undefined): report is NodeReport {
  return report !== undefined && report.fields.length > 0 && !report.unbuilt;
}

/** The request for some of a node's rows. It is a stand-in, never sent, until the first inspection arrives. */
export function nodeRequest({ request, definition }: Inspection, node: string, whole: boolean) {
  return { path: { name: "" }, body: { settings: {}, document: "" }, ...request, query: { definition, node, whole } };
}

/** The objects that the graph loads, whose commits change its previews. */
export function objectsOf(inspection: Inspection): string[] {
  return inspection.all.flatMap((node) => node.object ?? []);
}

export function useNodePreview(inspection: Inspection, node: string, whole = false) {
  const enabled = canPreview(inspection.nodes.get(node));
  return useApi("POST /graphs/{name}/preview", nodeRequest(inspection, node, whole), {
    enabled,
    keep: true,
    live: objectsOf(inspection),
  });
}
