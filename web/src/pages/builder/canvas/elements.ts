import type { Edge, Node } from "@xyflow/react";
import { createContext } from "react";
import type { Addition } from "../model/edits";
import { type Card, type Graph, lastOf, type Link, parametersOf, slotsOf } from "../model/graph";
import { cardSizeOf, type Detour, detourOf, objectOf, placesOf, toCanvas } from "../model/layout";
import { type NodeReport, type Standing, standingOf } from "../model/reports";

/** All that a card shows, as plain values, so that an unchanged card is not drawn again. */
export type CardData = {
  label: string;
  summary: string;
  /** The object that it reads or writes, unless that is its label. */
  object: string;
  standing: Standing;
  steps: { id: string; action: string; label: string; isSelected: boolean }[];
  inputs: string[];
  /** The node that an edge from the card starts at, unless it is an output. */
  yields: string | undefined;
};

export type CardNode = Node<CardData, "card">;
export type LinkEdge = Edge<{ link: Link; detour: Detour | undefined }, "link">;

export interface CanvasActions {
  select(node: string): void;
  ask(where: Omit<Addition, "kind">): void;
  cut(link: Link): void;
}

export const Actions = createContext<CanvasActions | undefined>(undefined);

/** The type of what is dragged from the palette: a node's action. */
export const dragType = "application/x-tarn-node";

const worstFirst: Standing["state"][] = ["fault", "incomplete", "warning", "waiting", "ready"];

function dataOf(card: Card, reports: ReadonlyMap<string, NodeReport>, selected: string | undefined): CardData {
  const [first] = card.members;
  const standing = card.members
    .map((node) => standingOf(node, reports.get(node.id)))
    .reduce((worst, next) => (worstFirst.indexOf(next.state) < worstFirst.indexOf(worst.state) ? next : worst));
  return {
    label: card.label,
    summary: first.kind.summary(parametersOf(first)),
    object: objectOf(card),
    standing,
    steps: card.members.map(({ id, kind, label }) => ({
      id,
      action: kind.action,
      label,
      isSelected: card.members.length > 1 && id === selected,
    })),
    inputs: Array.from({ length: slotsOf(first) }, (_, slot) => first.kind.inputs[slot] ?? `Input ${slot + 1}`),
    yields: lastOf(card).kind.isOutput ? undefined : lastOf(card).id,
  };
}

/** The cards of a graph. Those that look as they did are the same objects as before. */
export function cardNodes(
  graph: Graph,
  reports: ReadonlyMap<string, NodeReport>,
  selected: string | undefined,
  before: CardNode[],
): CardNode[] {
  const [places, old] = [placesOf(graph), new Map(before.map((node) => [node.id, node]))];
  const size = cardSizeOf(graph);
  const selectedCard = graph.cardOf.get(selected ?? "")?.id ?? "";
  const keepsOthers = old.get(selectedCard)?.selected === true;
  return graph.cards.map((card) => {
    const previous = old.get(card.id);
    const data = dataOf(card, reports, selected);
    const position = previous?.dragging
      ? previous.position
      : toCanvas(places.get(card.id) ?? { left: 0, top: 0 }, size);
    const isSelected = card.id === selectedCard || (keepsOthers && previous?.selected === true);
    if (
      previous &&
      JSON.stringify([previous.data, previous.position, previous.selected, previous.width, previous.height]) ===
        JSON.stringify([data, position, isSelected, size.width, size.height])
    )
      return previous;
    const ariaLabel = [card.label, data.standing.message].filter(Boolean).join(": ");
    return { ...previous, ...size, id: card.id, type: "card", data, position, selected: isSelected, ariaLabel };
  });
}

export function linkEdges(graph: Graph, before: LinkEdge[]): LinkEdge[] {
  const old = new Map(before.map((edge) => [edge.id, edge]));
  const places = placesOf(graph);
  const [all, size] = [[...places.values()], cardSizeOf(graph)];
  return graph.links.flatMap((link) => {
    const [from, to] = [graph.cardOf.get(link.source), graph.cardOf.get(link.target)];
    if (!from || !to || lastOf(from).kind.isOutput) return [];
    const [slot, ariaLabel] = [to.members[0].id === link.target ? link.slot : 0, `From ${from.label} to ${to.label}`];
    const id = `link-${encodeURIComponent(JSON.stringify([from.id, to.id, link]))}`;
    const previous = old.get(id);
    const [start, end] = [places.get(from.id), places.get(to.id)];
    const detour = start && end && detourOf(start, end, all, size);
    return previous?.ariaLabel === ariaLabel && JSON.stringify(previous.data?.detour) === JSON.stringify(detour)
      ? previous
      : {
          id,
          type: "link",
          source: from.id,
          target: to.id,
          targetHandle: String(slot),
          data: { link, detour },
          ariaLabel,
        };
  });
}
