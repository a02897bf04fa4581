import dagre from "@dagrejs/dagre";
import { type Card, type Graph, parametersOf, type Point } from "./graph";
import { objectName } from "./kinds";

/** Data 360's editor puts its nodes on a grid of this pitch, from this corner. */
export const pitch = 140;
const corner = 112;

export interface CardSize {
  width: number;
  height: number;
}

/** The name of the object that a card reads or writes, where its note has to give it. */
export function objectOf({ label, members: [node] }: Card): string {
  const name = node.kind.isOutput || node.kind.inputs.length === 0 ? objectName(parametersOf(node)) : "";
  return name === label ? "" : name;
}

/** How many lines a text takes. That is judged from its letters, since it is needed before anything is drawn. */
function linesOf(text: string, fontSize: number, room: number): number {
  let [lines, used] = [1, 0];
  for (const word of text.split(/(?<=[ -])/)) {
    const count = (letters: RegExp) => word.match(letters)?.length ?? 0;
    const width = fontSize * (0.58 * word.length + 0.15 * count(/[A-Z]/g) + 0.35 * count(/[mwMW\u0530-\uffff]/g));
    if (used > 0 && used + width > room) [lines, used] = [lines + 1, 0];
    for (used += width; used > room; used -= room) lines++;
  }
  return lines;
}

/** A graph's cards have one size, which holds its longest names in full. */
export function cardSizeOf({ cards }: Graph): CardSize {
  const heightAt = (width: number) => {
    const room = width - 62;
    const heightOf = (card: Card) =>
      18 * linesOf(card.label, 14, room) + 14 * Math.max(2, linesOf(objectOf(card), 12, room));
    return Math.max(60, ...cards.map((card) => heightOf(card) + 14));
  };
  const width = heightAt(176) === 60 ? 176 : 240;
  return { width, height: heightAt(width) };
}

/** Cards are wider and lower than Data 360's icons, so its grid is stretched to fit them. */
const scaleOf = ({ width, height }: CardSize) => ({ x: (width + 48) / pitch, y: (height + 27.5) / pitch });

export function toCanvas({ left, top }: Point, size: CardSize) {
  const scale = scaleOf(size);
  return { x: left * scale.x, y: top * scale.y };
}

export function fromCanvas({ x, y }: { x: number; y: number }, size: CardSize): Point {
  const scale = scaleOf(size);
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

/** A level stretch that takes a line around the cards between its ends, in the canvas's units. */
export interface Detour {
  from: number;
  to: number;
  y: number;
}

/** The detour for a line between two cards, unless its plain curve is clear of the others. */
export function detourOf(source: Point, target: Point, cards: readonly Point[], size: CardSize): Detour | undefined {
  const { width, height } = size;
  const margin = 12;
  const [start, end] = [toCanvas(source, size), toCanvas(target, size)];
  const [x0, y0, x1, y1] = [start.x + width, start.y + height / 2, end.x, end.y + height / 2];
  const between = cards.map((card) => toCanvas(card, size)).filter(({ x }) => x > x0 && x + width < x1);
  const covers = (card: { y: number }, y: number) => y > card.y - margin && y < card.y + height + margin;
  const isHidden = Array.from({ length: 100 }, (_, i) => i / 100).some((t) => {
    const x = x0 + (x1 - x0) * (1.5 * t * (1 - t) + t ** 3);
    const y = y0 + (y1 - y0) * t * t * (3 - 2 * t);
    return between.some((card) => x >= card.x && x <= card.x + width && covers(card, y));
  });
  if (!isHidden) return undefined;
  const distance = (y: number) => Math.abs(y - y0) + Math.abs(y - y1);
  const [y = y0] = [y1, y0, ...between.flatMap((card) => [card.y + height + margin, card.y - margin])]
    .filter((level) => !between.some((card) => covers(card, level)))
    .sort((a, b) => distance(a) - distance(b));
  const lefts = between.map(({ x }) => x);
  return { from: Math.min(...lefts), to: Math.max(...lefts) + width, y };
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
