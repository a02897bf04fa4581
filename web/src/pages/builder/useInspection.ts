import { keepPreviousData, queryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { api, type Field, type Problem, type Schemas, useApi } from "@/api";
import { plural } from "@/format";
import { useDebounced } from "@/ui";
import { bodyToCheck, type Draft } from "./model/draft";
import { editNode } from "./model/edits";
import { definitionOf, type GraphNode, withDefinition } from "./model/graph";
import { parseJson, printJson } from "./model/json";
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
  fieldsOf: (node: string) => Field[];
  /** The objects whose commits change what is previewed. */
  objects: string[];
  /** Whether keys are checked against all rows, rather than a sample. An edit goes back to the sample, which is quick. */
  checksAll: boolean;
  checkAll: () => void;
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
  const objects = data?.report.nodes?.flatMap(({ object }) => object ?? []) ?? [];
  const [allFor, setAllFor] = useState<string>();
  const checksAll = allFor === JSON.stringify(request);
  const keyChecks = useQueries({
    queries: keyed.map((node) => duplicatesQuery({ request, objects, checksAll }, node)),
    combine: (results) =>
      results.map(({ data }) => data && { duplicates: describeDuplicates(data), isSampled: !!data.sampled?.length }),
  });
  const all = useMemo(
    () => data?.report.nodes?.map((node): NodeReport => ({ ...node, ...keyChecks[keyed.indexOf(node)] })) ?? [],
    [data, keyed, keyChecks],
  );
  const nodes = useMemo(
    () => new Map(all.filter((node) => node.definition === definition).map((node) => [node.id, node])),
    [all, definition],
  );
  const isCurrent = data !== undefined && !isPlaceholderData && wanted === settled;
  return {
    request,
    definition,
    all,
    nodes,
    problems: data?.report.problems ?? [],
    fieldsOf: (node) => nodes.get(node)?.fields ?? [],
    objects,
    checksAll,
    checkAll: () => setAllFor(JSON.stringify(request)),
    isCurrent,
    error,
  };
}

export function canPreview(report: NodeReport | undefined): boolean {
  return report !== undefined && report.fields.length > 0 && !report.unbuilt;
}

export function useNodePreview({ request, definition, nodes, objects }: Inspection, node: string, whole = false) {
  const options = { enabled: canPreview(nodes.get(node)), keep: true, live: objects };
  return useApi("POST /graphs/{name}/preview", { ...request, query: { definition, node, whole } }, options);
}

/** The combinations of values that some fields have, among all the rows that go into a node. */
export function useDistinctValues(inspection: Inspection, node: GraphNode, names: string[], limit: number) {
  const { request, definition, objects } = inspection;
  const input = inspection.nodes.get(node.sources[0] ?? "");
  const enabled =
    canPreview(input) && names.every((name) => input?.fields.some((field) => sameField(field.name, name)));
  let { document } = request.body;
  if (enabled) {
    const whole = parseJson(document);
    const grouped = editNode(definitionOf(whole, definition), node.id, (place) =>
      place.assign({ parameters: { groupings: names }, schema: undefined, sources: node.sources }),
    );
    document = printJson(withDefinition(whole, definition, grouped));
  }
  return useApi(
    "POST /graphs/{name}/preview",
    { ...request, body: { ...request.body, document }, query: { definition, node: node.id, whole: true, limit } },
    { enabled: enabled && inspection.nodes.has(node.id), live: objects },
  );
}

/** The key that was named, if all its fields are there to check. One that follows from the grain needs no check. */
export function keyToCheck(report: NodeReport | undefined): string[] | undefined {
  const isThere = (name: string) => report?.fields.some((field) => sameField(field.name, name));
  return canPreview(report) && report?.key?.every(isThere) ? report.key : undefined;
}

export function duplicatesQuery(
  { request, objects, checksAll: whole }: Pick<Inspection, "request" | "objects" | "checksAll">,
  report: NodeReport | undefined,
) {
  const query = { definition: report?.definition, node: report?.id ?? "", key: keyToCheck(report) ?? [], whole };
  return queryOptions({
    queryKey: ["duplicates", request, query],
    queryFn: ({ signal }) => api("POST /graphs/{name}/duplicates", { ...request, query }, signal),
    meta: { live: objects },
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
