import { Graph, layout } from "@dagrejs/dagre";
import type { ObjectStatus, Schemas } from "@/api";
import { stepID } from "@/kinds";

export const nodeSize = { width: 208, height: 70 };

export interface Link {
  source: string;
  target: string;
}

/** A step with how its objects stand. */
export interface Step {
  id: string;
  defined: Schemas["Defined"];
  statuses: ObjectStatus[];
  /** That of its object in the worst state. */
  status?: ObjectStatus;
  state: string;
  lag?: Schemas["Lag"];
}

const worstFirst = ["failed", "blocked", "stale", "not built", "fresh"];

export function stepsOf(
  lineage: Schemas["Defined"][],
  report: Schemas["StatusReport"],
  running: ReadonlySet<string>,
): Step[] {
  return lineage.map((defined) => {
    const id = stepID(defined);
    const statuses = (report.objects ?? []).filter((status) => stepID(status) === id);
    const status = statuses.toSorted((a, b) => worstFirst.indexOf(a.state) - worstFirst.indexOf(b.state))[0];
    const state = running.has(id) ? "running" : (status?.state ?? "not built");
    return { id, defined, statuses, status, state, lag: report.lag?.find((lag) => lag.step === id) };
  });
}

/** Joins each step to those that write what it reads. */
export function linksOf(lineage: Schemas["Defined"][]): Link[] {
  const writers = new Map(
    lineage.flatMap((step) =>
      (step.writes ?? []).map(({ name }) => [`${name.layer}.${name.object}`.toLowerCase(), stepID(step)] as const),
    ),
  );
  return lineage.flatMap((step) => {
    const target = stepID(step);
    const sources = new Set((step.reads ?? []).map((object) => writers.get(object.toLowerCase())));
    return [...sources].flatMap((source) => (source && source !== target ? [{ source, target }] : []));
  });
}

export interface Placement {
  across: boolean;
  width: number;
  height: number;
  positions: Map<string, { x: number; y: number }>;
}

export function place(ids: string[], links: Link[], across: boolean): Placement {
  const graph = new Graph();
  graph.setGraph({ rankdir: across ? "LR" : "TB", nodesep: across ? 36 : 28, ranksep: across ? 56 : 40, edgesep: 16 });
  for (const id of ids) graph.setNode(id, { ...nodeSize });
  for (const { source, target } of links) graph.setEdge(source, target, {});
  layout(graph);
  const { width = 1, height = 1 } = graph.graph() as { width?: number; height?: number };
  const corner = (id: string) => {
    const { x, y } = graph.node(id) as { x: number; y: number };
    return { x: x - nodeSize.width / 2, y: y - nodeSize.height / 2 };
  };
  return { across, width, height, positions: new Map(ids.map((id) => [id, corner(id)])) };
}

/** Left to right, unless top to bottom would be drawn clearly larger in that room. */
export function choose(across: Placement, down: Placement, room: { width: number; height: number }): Placement {
  const zoom = ({ width, height }: Placement) => Math.min(1, room.width / width, room.height / height);
  return zoom(down) > 1.15 * zoom(across) ? down : across;
}
