import { Graph, layout } from "@dagrejs/dagre";
import type { ObjectStatus, Schemas } from "@/api";
import { stepID } from "@/kinds";
import type { Link } from "./links";

export const nodeSize = { width: 208, height: 70 };

/** A step's card grows by a line for each part of a long name. */
export function sizeOf(id: string) {
  const [lettersInLine, lineHeight] = [19, 18];
  const lines = Math.ceil((id.length - id.indexOf(":") - 1) / lettersInLine);
  return { width: nodeSize.width, height: nodeSize.height + lineHeight * (lines - 1) };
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

export const worstFirst = ["failed", "held", "blocked", "stale", "not built", "fresh"];

export function stepsOf(lineage: Schemas["Defined"][], report: Schemas["StatusReport"]): Step[] {
  return lineage.map((defined) => {
    const id = stepID(defined);
    const statuses = (report.objects ?? []).filter((status) => stepID(status) === id);
    const status = statuses.toSorted((a, b) => worstFirst.indexOf(a.state) - worstFirst.indexOf(b.state))[0];
    const lag = report.lag?.find((lag) => lag.step === id);
    return { id, defined, statuses, status, lag, state: lag?.running ? "running" : (status?.state ?? "not built") };
  });
}

export interface Point {
  x: number;
  y: number;
}

export interface Placement {
  across: boolean;
  width: number;
  height: number;
  positions: Map<string, Point>;
  /** For each link, where it passes between the steps of the ranks that it skips. */
  passes: Point[][];
}

export function place(ids: string[], links: Link[], across: boolean): Placement {
  const graph = new Graph();
  graph.setGraph({ rankdir: across ? "LR" : "TB", nodesep: across ? 36 : 28, ranksep: across ? 64 : 52, edgesep: 16 });
  for (const id of ids) graph.setNode(id, sizeOf(id));
  for (const { source, target } of links) graph.setEdge(source, target, {});
  layout(graph);
  const { width = 1, height = 1 } = graph.graph() as { width?: number; height?: number };
  const corner = (id: string) => {
    const { x, y } = graph.node(id) as Point;
    return { x: x - nodeSize.width / 2, y: y - sizeOf(id).height / 2 };
  };
  // A link's points are its two ends, and between them by turns a gap and a rank.
  const passes = links.map(({ source, target }) =>
    (graph.edge(source, target) as { points: Point[] }).points.slice(1, -1).filter((_, i) => i % 2 === 1),
  );
  return { across, width, height, passes, positions: new Map(ids.map((id) => [id, corner(id)])) };
}

/** Left to right, unless top to bottom would be drawn clearly larger in that room. */
export function choose(across: Placement, down: Placement, room: { width: number; height: number }): Placement {
  const zoom = ({ width, height }: Placement) => Math.min(1, room.width / width, room.height / height);
  return zoom(down) > 1.15 * zoom(across) ? down : across;
}

/** A link's path: straight past each rank that it skips, and curved in the gaps. */
export function pathOf(from: Point, passes: Point[], to: Point, across: boolean): string {
  const half = across ? { x: nodeSize.width / 2, y: 0 } : { x: 0, y: nodeSize.height / 2 };
  const curve = (a: Point, b: Point) => {
    const middle = across ? (a.x + b.x) / 2 : (a.y + b.y) / 2;
    return across
      ? `C${middle} ${a.y} ${middle} ${b.y} ${b.x} ${b.y}`
      : `C${a.x} ${middle} ${b.x} ${middle} ${b.x} ${b.y}`;
  };
  let [path, at] = [`M${from.x} ${from.y}`, from];
  for (const { x, y } of passes) {
    path += `${curve(at, { x: x - half.x, y: y - half.y })}L${x + half.x} ${y + half.y}`;
    at = { x: x + half.x, y: y + half.y };
  }
  const lead = 7; // so that the arrow sits on a straight piece
  return `${path}${curve(at, across ? { ...to, x: to.x - lead } : { ...to, y: to.y - lead })}L${to.x} ${to.y}`;
}
