import { editNode, renameNode } from "./edits";
import { definitionOf, type GraphNode, parametersOf, withDefinition, withoutLayout } from "./graph";
import { changed, type Json, parseJson, Place, printJson } from "./json";
import { objectName } from "./kinds";
import { type FieldsOf, followOutputs, outputSettings, outputsOf } from "./outputs";
import type { NodeReport } from "./reports";

/** All that saving writes: the graph's file, and the transform's keys in the YAML. */
export interface Draft {
  document: Json;
  settings: Json;
  /** The box that the last edit was typed in, and the draft before its first key. It is never saved. */
  typing?: { box: string; from: Draft };
}

export const withSettings = ({ document }: Draft, settings: Json): Draft => ({ document, settings });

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

/** An output's key: the one that is named, or else the one that follows from its grain. */
export function keyOf(report: NodeReport): string[] | undefined {
  return report.key ?? report.grain[0] ?? undefined;
}

interface EditOptions {
  /** Names the box that the edit is typed in. */
  box?: string | undefined;
  fieldsOf?: FieldsOf;
}

/**
 * Changes one definition, and what is said of its outputs with it. The keys typed in one box are taken as one change, so
 * that a name does not meet the others that it spells on its way.
 */
export function editDefinition(
  draft: Draft,
  index: number,
  change: (definition: Json) => Json,
  { box, fieldsOf = () => [] }: EditOptions = {},
): Draft {
  const { typing, ...present } = draft;
  const from = box !== undefined && typing?.box === `${index}/${box}` ? typing.from : present;
  const described = new Place(definitionOf(from.document, index)).at("outputDataObjects").value;
  const definition = changed(change(definitionOf(draft.document, index)), (root) => {
    if (root.at("outputDataObjects").value !== described) root.at("outputDataObjects").set(described);
  });
  const result = followOutputs(from, withDefinition(from.document, index, definition), index, fieldsOf);
  return box === undefined ? result : { ...result, typing: { box: `${index}/${box}`, from } };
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
  const kept = outputsOf(document).map(({ node }) => outputSettings(new Place(draft.settings), node).path);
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
