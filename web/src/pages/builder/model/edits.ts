// Each edit takes a definition and gives another. It keeps the layout under "ui" as Data 360's editor would write it.
import {
  ancestorsOf,
  type Card,
  type Graph,
  lastOf,
  layoutPlace,
  type Link,
  nodePlace,
  parametersOf,
  type Point,
  readGraph,
} from "./graph";
import { changed, type Json, type JsonObject, Place } from "./json";
import { type Kind, objectName } from "./kinds";
import { automaticLayout, freePlace, pitch, placesOf } from "./layout";
import { freeName } from "./names";

export function editNode(definition: Json, id: string, write: (node: Place) => void): Json {
  return changed(definition, (root) => write(nodePlace(root, id)));
}

function editLayout(definition: Json, cardId: string, write: (entry: Place) => void): Json {
  return changed(definition, (root) => write(layoutPlace(root, cardId)));
}

/** The entry of one node, which may need a box around it. */
function layoutEntry(kind: Kind, id: string, label: string, place: Point, boxed: boolean): JsonObject {
  if (!boxed) return { label, type: kind.layoutType ?? "TRANSFORM", top: place.top, left: place.left };
  const member = kind.idPrefix === "FORMULA" ? { label, parameters: { type: "BASE_FORMULA_UI" } } : { label };
  return { label, type: "TRANSFORM", top: place.top, left: place.left, graph: { [id]: member }, connectors: [] };
}

/** Moves cards. Those that the file did not place yet are written down too, so that they stay where they are shown. */
export function moveCards(definition: Json, moves: ReadonlyMap<string, Point>): Json {
  const graph = readGraph(definition);
  const shown = placesOf(graph);
  let result = definition;
  for (const card of graph.cards) {
    const place = moves.get(card.id) ?? (card.place ? undefined : shown.get(card.id));
    if (!place) continue;
    const [node] = card.members;
    result = editLayout(result, card.id, (entry) =>
      entry.exists
        ? entry.assign({ top: place.top, left: place.left })
        : entry.set(layoutEntry(node.kind, node.id, card.label, place, false)),
    );
  }
  return graph.cards.every((card) => card.place) ? result : withConnectors(result);
}

function pinned(definition: Json): Json {
  return moveCards(definition, new Map());
}

export function layOut(definition: Json): Json {
  return moveCards(definition, automaticLayout(readGraph(definition)));
}

/** Makes a list of connectors hold those pairs, and keeps the entries that it has for them. */
function setConnectors(list: Place, pairs: [string, string][]): void {
  const wanted = new Map(pairs.map((pair) => [JSON.stringify(pair), pair]));
  const kept = list.items.filter((item) =>
    wanted.delete(JSON.stringify([item.at("source").text, item.at("target").text])),
  );
  if (kept.length === list.list.length && wanted.size === 0) return;
  list.set([
    ...kept.map((item) => item.value ?? null),
    ...[...wanted.values()].map(([source, target]) => ({ source, target })),
  ]);
}

function withConnectors(definition: Json): Json {
  const graph = readGraph(definition);
  const cardId = (node: string) => graph.cardOf.get(node)?.id ?? node;
  let result = changed(definition, (root) =>
    setConnectors(
      root.at("ui").at("connectors"),
      graph.links.map((link) => [cardId(link.source), cardId(link.target)]),
    ),
  );
  for (const card of graph.cards.filter(isBox)) {
    const inner = card.members.flatMap((node) =>
      node.sources.filter((source) => cardId(source) === card.id).map((source): [string, string] => [source, node.id]),
    );
    result = editLayout(result, card.id, (entry) => setConnectors(entry.at("connectors"), inner));
  }
  return result;
}

function isBox(card: Card): boolean {
  return card.members.length > 1 || card.id !== card.members[0].id;
}

function freeId(definition: Json, prefix: string): string {
  const root = new Place(definition);
  const taken = new Set([...readGraph(definition).nodes.keys(), ...root.at("ui").at("nodes").keys]);
  let number = 0;
  while (taken.has(prefix + number)) number++;
  return prefix + number;
}

function freeLabel(graph: Graph, wanted: string): string {
  const taken = new Set([...graph.nodes.values()].map((node) => node.label));
  let label = wanted;
  for (let n = 2; taken.has(label); n++) label = `${wanted} ${n}`;
  return label;
}

/** A name for a join's right side: that of the object that it starts from, unless the left side has used it. */
function qualifierFor(graph: Graph, join: string, right: string): string {
  const [object] = [...ancestorsOf(graph, right)].flatMap((id) => {
    const node = graph.nodes.get(id);
    return node?.kind.action === "load" ? [objectName(parametersOf(node))] : [];
  });
  const taken = [...ancestorsOf(graph, join)].flatMap((id) => {
    const node = graph.nodes.get(id);
    return node && id !== join ? [parametersOf(node).at("rightQualifier").text] : [];
  });
  return freeName(object || "right", taken);
}

/** Sets one of a node's inputs. An empty source disconnects it. */
export function connect(definition: Json, { source, target, slot }: Link): Json {
  const graph = readGraph(definition);
  const node = graph.nodes.get(target);
  if (!node) return definition;
  const sources = Array.from({ length: Math.max(node.sources.length, slot + 1) }, (_, i) =>
    i === slot ? source : (node.sources[i] ?? ""),
  ).filter((id, i) => id !== "" || i < node.kind.inputs.length);
  let result = editNode(pinned(definition), target, (body) =>
    body.at("sources").set(sources.slice(0, sources.findLastIndex(Boolean) + 1)),
  );
  if (
    node.kind.action === "join" &&
    slot === 1 &&
    source &&
    !parametersOf(node).at("rightQualifier").text &&
    !parametersOf(node).at("leftKeys").names.some(Boolean)
  ) {
    result = editNode(result, target, (body) =>
      body
        .at("parameters")
        .at("rightQualifier")
        .set(qualifierFor(graph, target, source)),
    );
  }
  return withConnectors(result);
}

export interface Addition {
  kind: Kind;
  label?: string;
  /** The whole node, if it is not the kind's usual start. */
  body?: JsonObject;
  /** The node that it reads. */
  after?: string | undefined;
  /** The link that it is put into. */
  within?: Link | undefined;
  place?: Point | undefined;
}

/** The line that a node after another goes into: the only one that leaves that node, unless the user chose a place. */
function linkFor(graph: Graph, { kind, after, within, place }: Addition): Link | undefined {
  if (kind.inputs.length === 0 || kind.isOutput) return undefined;
  const leaving = graph.links.filter(({ source }) => graph.cardOf.get(source) === graph.cardOf.get(after ?? ""));
  return within ?? (leaving.length === 1 && !place ? leaving[0] : undefined);
}

export function addNode(definition: Json, addition: Addition): { definition: Json; id: string } {
  const { kind } = addition;
  let result = pinned(definition);
  const graph = readGraph(result);
  const within = linkFor(graph, addition);
  const sourceCard =
    kind.inputs.length > 0 ? graph.cardOf.get(addition.within?.source ?? addition.after ?? "") : undefined;
  const source =
    sourceCard && !lastOf(sourceCard).kind.isOutput ? (within?.source ?? lastOf(sourceCard).id) : undefined;
  const beside =
    source && sourceCard?.place ? { left: sourceCard.place.left + pitch, top: sourceCard.place.top } : undefined;
  if (within && beside && !addition.place) result = makeRoom(result, graph, within.target, beside.left + pitch);

  const id = freeId(result, kind.idPrefix);
  const taken = [...placesOf(readGraph(result)).values()];
  const last = kind.inputs.length > 0 ? taken.toSorted((a, b) => b.left - a.left)[0] : undefined;
  const place = addition.place ?? freePlace(taken, beside ?? (last && { ...last, left: last.left + pitch }));
  const body = addition.body ?? { action: kind.action, parameters: kind.parameters, sources: [] };
  const isList = Array.isArray(new Place(result).at("nodes").value);
  result = editNode(result, id, (node) => node.set(isList ? { ...body, id } : body));
  const cardId = kind.layoutType ? id : freeId(result, "TRANSFORM");
  result = editLayout(result, cardId, (entry) =>
    entry.set(layoutEntry(kind, id, freeLabel(graph, addition.label ?? kind.name), place, cardId !== id)),
  );
  if (source) result = connect(result, { source, target: id, slot: 0 });
  if (within) result = connect(result, { ...within, source: id });
  return { definition: withConnectors(result), id };
}

/** Shifts a node and all that read it to the right, until the node is at least that far. */
function makeRoom(definition: Json, graph: Graph, node: string, left: number): Json {
  const shift = left - (graph.cardOf.get(node)?.place?.left ?? left);
  const moved = graph.cards.filter((card) => shift > 0 && ancestorsOf(graph, lastOf(card).id).has(node));
  return moveCards(
    definition,
    new Map(moved.flatMap(({ id, place }) => (place ? [[id, { ...place, left: place.left + shift }]] : []))),
  );
}

export function duplicateNode(definition: Json, id: string): { definition: Json; id: string } {
  const graph = readGraph(definition);
  const [node, places] = [graph.nodes.get(id), placesOf(graph)];
  if (!node) return { definition, id };
  const place = freePlace([...places.values()], places.get(graph.cardOf.get(id)?.id ?? id));
  return addNode(definition, { kind: node.kind, label: node.label, body: node.body as JsonObject, place });
}

/** Removes a node. What read it reads its first input instead. */
export function removeNode(definition: Json, id: string): Json {
  let result = pinned(definition);
  const graph = readGraph(result);
  const [removed, card] = [graph.nodes.get(id), graph.cardOf.get(id)];
  if (!removed || !card) return definition;
  for (const reader of graph.nodes.values()) {
    for (let slot = reader.sources.length - 1; slot >= 0; slot--) {
      if (reader.sources[slot] === id)
        result = connect(result, { source: removed.sources[0] ?? "", target: reader.id, slot });
    }
  }
  result = editNode(result, id, (node) => node.set(undefined));
  return withConnectors(
    editLayout(result, card.id, (entry) =>
      (card.members.length > 1 ? entry.at("graph").exactly(id) : entry).set(undefined),
    ),
  );
}

export function renameNode(definition: Json, id: string, label: string): Json {
  let result = pinned(definition);
  const card = readGraph(result).cardOf.get(id);
  if (!card) return definition;
  if (isBox(card))
    result = editLayout(result, card.id, (entry) => entry.at("graph").exactly(id).at("label").set(label));
  return card.members.length > 1 ? result : editLayout(result, card.id, (entry) => entry.at("label").set(label));
}

/** Gives each node of a box a card of its own. */
export function ungroup(definition: Json, cardId: string): Json {
  let result = pinned(definition);
  const graph = readGraph(result);
  const card = graph.cards.find((other) => other.id === cardId);
  if (!card?.place) return definition;
  for (const link of graph.links.filter(({ source }) => graph.cardOf.get(source) === card)) {
    result = makeRoom(result, readGraph(result), link.target, card.place.left + pitch * card.members.length);
  }
  for (const [i, node] of card.members.entries()) {
    if (i === 0) continue;
    const member = layoutPlace(new Place(result), cardId).at("graph").exactly(node.id).value ?? null;
    const entry = layoutEntry(
      node.kind,
      node.id,
      node.label,
      { left: card.place.left + i * pitch, top: card.place.top },
      true,
    );
    result = editLayout(result, cardId, (box) => box.at("graph").exactly(node.id).set(undefined));
    result = editLayout(result, freeId(result, "TRANSFORM"), (box) =>
      box.set({ ...entry, graph: { [node.id]: member } }),
    );
  }
  return withConnectors(result);
}
