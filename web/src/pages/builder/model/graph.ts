import { type Kind, kindOf, objectName } from "./kinds";
import { changed, isObject, type Json, Place } from "./json";

/** A node of a definition, as the server runs it. */
export interface GraphNode {
  id: string;
  kind: Kind;
  label: string;
  /** An empty one is an input that is not connected yet. */
  sources: string[];
  body: Json;
}

/** What the canvas shows: a node, or a box in which Data 360's editor groups several. */
export interface Card {
  /** Its key under ui.nodes. */
  id: string;
  label: string;
  /** In running order. */
  members: [GraphNode, ...GraphNode[]];
  /** In Data 360's units. Undefined if the file has no layout for it. */
  place: Point | undefined;
}

export interface Point {
  left: number;
  top: number;
}

/** A node's input that comes from another card. */
export interface Link {
  source: string;
  target: string;
  slot: number;
}

export interface Graph {
  nodes: Map<string, GraphNode>;
  cards: Card[];
  /** By the id of each member. */
  cardOf: Map<string, Card>;
  links: Link[];
}

export function newDocument(): Json {
  return { version: "66.0", nodes: {}, ui: { nodes: {}, connectors: [], hiddenColumns: [] } };
}

/** The objects that hold "nodes", found as the server finds them. */
export function definitionsOf(document: Place): Place[] {
  const listed = document.at("definitions").items;
  const found = (listed.length > 0 ? listed : [document.at("definition", "recipeDefinition")]).filter(
    (place) => place.at("nodes").exists,
  );
  return found.length > 0 ? found : [document];
}

export function definitionOf(document: Json, index: number): Json {
  return definitionsOf(new Place(document))[index]?.value ?? {};
}

/** A response may repeat its first definition under "definition", and the two must not drift apart. */
export function withDefinition(document: Json, index: number, definition: Json): Json {
  const edited = changed(document, (root) => definitionsOf(root)[index]?.set(definition));
  const root = new Place(edited);
  if (index > 0 || root.at("definitions").items.length === 0 || !root.at("definition").at("nodes").exists)
    return edited;
  const source = new Place(definition);
  const repeated = [
    "nodes",
    "ui",
    ...(root.at("definition").at("outputDataObjects").exists ? ["outputDataObjects"] : []),
  ];
  return changed(edited, (place) =>
    place.at("definition").assign(Object.fromEntries(repeated.map((key) => [key, source.at(key).value]))),
  );
}

/** The document without its layout, which is all that the server needs to check and preview it. */
export function withoutLayout(document: Json): Json {
  return definitionsOf(new Place(document)).reduce(
    (result, definition, i) =>
      withDefinition(
        result,
        i,
        changed(definition.value ?? {}, (place) => place.at("ui").set(undefined)),
      ),
    document,
  );
}

/** Each node's id and place. Most files keep them in an object, and some in a list. */
export function nodePlaces(definition: Place): [string, Place][] {
  const nodes = definition.at("nodes");
  if (Array.isArray(nodes.value)) return nodes.items.map((item) => [item.at("id", "name").text, item]);
  return nodes.keys.map((id) => [id, nodes.exactly(id)]);
}

export function nodePlace(definition: Place, id: string): Place {
  const nodes = definition.at("nodes");
  if (!Array.isArray(nodes.value)) return nodes.exactly(id);
  return nodes.items.find((item) => item.at("id", "name").text === id) ?? nodes.item(nodes.list.length);
}

export function layoutPlace(definition: Place, cardId: string): Place {
  return definition.at("ui").at("nodes").exactly(cardId);
}

function pointOf(entry: Place): Point | undefined {
  const [left, top] = [parseFloat(entry.at("left").text), parseFloat(entry.at("top").text)];
  return Number.isFinite(left) && Number.isFinite(top) ? { left, top } : undefined;
}

function inRunningOrder(members: GraphNode[]): GraphNode[] {
  const ordered: GraphNode[] = [];
  const seen = new Set<GraphNode>();
  const visit = (node: GraphNode) => {
    if (seen.has(node)) return;
    seen.add(node);
    members.filter((other) => node.sources.includes(other.id)).forEach(visit);
    ordered.push(node);
  };
  members.forEach(visit);
  return ordered;
}

/** An editor numbers its nodes, but a file with no layout was probably written by someone who named them. */
function defaultLabel(node: GraphNode, hasLayout: boolean): string {
  if (!hasLayout) return node.id;
  return (node.kind.action === "load" && objectName(parametersOf(node))) || node.kind.name;
}

export function readGraph(definition: Json): Graph {
  const root = new Place(definition);
  const layout = root.at("ui").at("nodes");
  const nodes = new Map<string, GraphNode>();
  for (const [id, place] of nodePlaces(root)) {
    const kind = kindOf(place.at("action").text);
    nodes.set(id, {
      id,
      kind,
      label: layout.exactly(id).at("label").text,
      sources: place.at("sources").names,
      body: place.value ?? {},
    });
  }

  const boxOf = new Map<string, string>();
  for (const boxId of layout.keys) {
    const inner = layout.exactly(boxId).at("graph");
    for (const id of inner.keys) {
      const node = nodes.get(id);
      if (!node || boxOf.has(id)) continue;
      boxOf.set(id, boxId);
      node.label = inner.exactly(id).at("label").text;
    }
  }

  const cards: Card[] = [];
  const cardOf = new Map<string, Card>();
  const groups = Map.groupBy(nodes.values(), (node) => boxOf.get(node.id) ?? node.id);
  for (const [id, group] of groups) {
    const members = inRunningOrder(group) as Card["members"];
    const entry = layout.exactly(id);
    for (const node of members)
      node.label ||= (members.length === 1 && entry.at("label").text) || defaultLabel(node, entry.exists);
    const card = {
      id,
      members,
      place: pointOf(entry),
      label: members.length === 1 ? members[0].label : entry.at("label").text || "Transform",
    };
    cards.push(card);
    for (const node of members) cardOf.set(node.id, card);
  }

  const links = [...nodes.values()].flatMap((node) =>
    node.sources.flatMap((source, slot) =>
      nodes.has(source) && cardOf.get(source) !== cardOf.get(node.id) ? [{ source, target: node.id, slot }] : [],
    ),
  );
  return { nodes, cards, cardOf, links };
}

export function lastOf(card: Card): GraphNode {
  return card.members.at(-1) ?? card.members[0];
}

export function parametersOf(node: GraphNode): Place {
  return new Place(isObject(node.body) ? node.body : {}).at("parameters");
}

/** How many inputs a node shows. */
export function slotsOf(node: GraphNode): number {
  return Math.max(node.kind.inputs.length, node.sources.length);
}

export function isUnconnected(node: GraphNode): boolean {
  return node.sources.length < node.kind.inputs.length || node.sources.includes("");
}

/** The node and all that it reads, however indirectly. */
export function ancestorsOf(graph: Graph, id: string): Set<string> {
  const found = new Set([id]);
  for (const next of found) graph.nodes.get(next)?.sources.forEach((source) => found.add(source));
  return found;
}

export function canConnect(graph: Graph, source: string, target: string): boolean {
  return graph.nodes.get(source)?.kind.isOutput !== true && !ancestorsOf(graph, source).has(target);
}
