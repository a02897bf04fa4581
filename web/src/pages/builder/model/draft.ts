import { editNode, renameNode } from "./edits";
import {
  definitionOf,
  definitionsOf,
  type GraphNode,
  parametersOf,
  readGraph,
  withDefinition,
  withoutLayout,
} from "./graph";
import { changed, fold, type Json, parseJson, Place, printJson } from "./json";
import { objectName } from "./kinds";
import type { NodeReport } from "./reports";

/** All that saving writes: the graph's file, and the transform's keys in the YAML. */
export interface Draft {
  document: Json;
  settings: Json;
}

export function draftOf(stored: { document: string; settings: unknown }): Draft {
  return { document: parseJson(stored.document), settings: stored.settings as Json };
}

function settingsToSend({ settings }: Draft): Json {
  return changed(settings, (root) => {
    const named = root
      .at("outputs")
      .keys.filter((name) => name !== "" && root.at("outputs").exactly(name).keys.length > 0);
    root
      .at("outputs")
      .set(
        named.length > 0
          ? Object.fromEntries(named.map((name) => [name, root.at("outputs").exactly(name).value]))
          : undefined,
      );
  });
}

export function bodyToSave(draft: Draft) {
  return { settings: settingsToSend(draft), document: `${printJson(draft.document, 2)}\n` };
}

/** Moving a node leaves this as it was, and so asks nothing of the server. */
export function bodyToCheck(draft: Draft) {
  return { settings: settingsToSend(draft), document: printJson(withoutLayout(draft.document)) };
}

export function isModelOutput(parameters: Place): boolean {
  return fold(parameters.at("type").text) === "datamodelobject" || /__dlm$|^model\./i.test(parameters.at("name").text);
}

function outputName(node: GraphNode): string {
  const name = objectName(parametersOf(node));
  return name && isModelOutput(parametersOf(node)) ? `model.${name}` : name;
}

/** What the settings say about an output's object, such as its key. */
export function outputSettings(settings: Place, node: GraphNode): Place {
  const outputs = settings.at("outputs");
  const wanted = objectName(parametersOf(node)).toLowerCase();
  return outputs.exactly(
    outputs.keys.find((name) => objectName(new Place({ name })).toLowerCase() === wanted) ?? outputName(node),
  );
}

/** An output's key: the one that is named, or else the one that follows from its grain. */
export function keyOf(report: NodeReport): string[] | undefined {
  return report.key ?? report.grain[0] ?? undefined;
}

function outputsOf(document: Json): GraphNode[][] {
  return definitionsOf(new Place(document)).map((definition) =>
    [...readGraph(definition.value ?? {}).nodes.values()].filter((node) => node.kind.isOutput),
  );
}

/** Changes one definition. An output's settings follow its object's name, and go when it does. */
export function editDefinition(draft: Draft, index: number, change: (definition: Json) => Json): Draft {
  const document = withDefinition(draft.document, index, change(definitionOf(draft.document, index)));
  const after = outputsOf(document);
  let { settings } = draft;
  for (const old of outputsOf(draft.document)[index] ?? []) {
    const entry = outputSettings(new Place(settings), old).value;
    if (entry === undefined || after.flat().some((node) => outputName(node) === outputName(old))) continue;
    settings = changed(settings, (root) => outputSettings(root, old).set(undefined));
    const renamed = after[index]?.find((node) => node.id === old.id);
    if (renamed)
      settings = changed(settings, (root) =>
        outputSettings(root, renamed).set(outputSettings(root, renamed).value ?? entry),
      );
  }
  return { document, settings };
}

/** Replaces a node. An input is called after its object until the user names it. */
export function setNode(definition: Json, node: GraphNode, body: Json): Json {
  const result = editNode(definition, node.id, (place) => place.set(body));
  const [before, after] = [objectName(parametersOf(node)), objectName(new Place(body).at("parameters"))];
  const isUnnamed = node.label === before || /^Input( \d+)?$/.test(node.label);
  return node.kind.action === "load" && after && after !== before && isUnnamed
    ? renameNode(result, node.id, after)
    : result;
}

/** Replaces the whole graph, and keeps the settings of the outputs that it still has. */
export function withDocument(draft: Draft, document: Json): Draft {
  const kept = outputsOf(document)
    .flat()
    .map((node) => outputSettings(new Place(draft.settings), node).path);
  const outputs = new Place(draft.settings).at("outputs");
  const gone = outputs.keys.filter((name) => !kept.includes(outputs.exactly(name).path));
  return {
    document,
    settings: gone.reduce(
      (settings, name) => changed(settings, (root) => root.at("outputs").exactly(name).set(undefined)),
      draft.settings,
    ),
  };
}
