import dagre from "@dagrejs/dagre";
import type { Graph, Point } from "./graph";

/** Data 360's editor puts its nodes on a grid of this pitch, from this corner. */
export const pitch = 140;
const corner = 112;

export const cardSize = { width: 176, height: 60 };

/** Cards are wider and lower than Data 360's icons, so its grid is stretched to fit them. */
const scale = { x: 1.6, y: 0.625 };

export function toCanvas({ left, top }: Point) {
  return { x: left * scale.x, y: top * scale.y };
}

export function fromCanvas({ x, y }: { x: number; y: number }): Point {
  return { left: Math.round(x / scale.x), top: Math.round(y / scale.y) };
}

/** Lays the cards out from left to right, with a join's left input above its right one. */
export function automaticLayout(graph: Graph): Map<string, Point> {
  const drawing = new dagre.graphlib.Graph();
  drawing.setGraph({ rankdir: "LR", nodesep: pitch / 2, ranksep: pitch / 2, edgesep: pitch / 4 });
  // Dagre would take some of the users' names for members of its own objects.
  const numbers = new Map(graph.cards.map((card, i) => [card.id, `n${i}`]));
  const numberOf = (node: string) => numbers.get(graph.cardOf.get(node)?.id ?? "") ?? "";
  for (const number of numbers.values()) drawing.setNode(number, { width: pitch / 2, height: pitch / 2 });
  for (const link of graph.links.toSorted((a, b) => a.slot - b.slot))
    drawing.setEdge(numberOf(link.source), numberOf(link.target), {});
  dagre.layout(drawing);

  const centreOf = (number: string) => drawing.node(number) as { x: number; y: number };
  const pairs = [...graph.nodes.values()].filter(
    (node) => node.sources.length === 2 && node.sources.every((source) => graph.nodes.has(source)),
  );
  const upsideDown = pairs.filter(
    ({ sources: [left = "", right = ""] }) => centreOf(numberOf(left)).y > centreOf(numberOf(right)).y,
  );
  const direction = upsideDown.length * 2 > pairs.length ? -1 : 1;
  const highest = Math.min(...[...numbers.values()].map((number) => direction * centreOf(number).y));
  return new Map(
    [...numbers].map(([id, number]) => {
      const { x, y } = centreOf(number);
      return [id, { left: corner + Math.round(x - pitch / 4), top: corner + Math.round(direction * y - highest) }];
    }),
  );
}

/** Where each card is. Those that the file does not place are laid out below the others. */
export function placesOf(graph: Graph): Map<string, Point> {
  const stored = new Map(graph.cards.flatMap((card) => (card.place ? [[card.id, card.place] as const] : [])));
  if (stored.size === graph.cards.length) return stored;
  const below = stored.size === 0 ? 0 : Math.max(...[...stored.values()].map((place) => place.top)) + pitch - corner;
  return new Map(
    [...automaticLayout(graph)].map(([id, place]) => [id, stored.get(id) ?? { ...place, top: place.top + below }]),
  );
}

/** The wanted place, or the first free one below it. */
export function freePlace(taken: readonly Point[], wanted: Point = { left: corner, top: corner }): Point {
  const place = { ...wanted };
  while (
    taken.some(
      (other) => Math.abs(other.left - place.left) < pitch * 0.8 && Math.abs(other.top - place.top) < pitch * 0.75,
    )
  )
    place.top += pitch;
  return place;
}
