// An output's object is spoken of in three places: its node, the export's outputDataObjects, and outputs: in the YAML.
// The edits here keep the three in step.
import type { Field } from "@/api";
import type { Draft } from "./draft";
import { definitionOf, definitionsOf, type GraphNode, parametersOf, readGraph, withDefinition } from "./graph";
import { changed, fold, type Json, type JsonObject, Place, printJson } from "./json";
import { objectName } from "./kinds";
import { familyOf, findField, plainObject, sameField } from "./names";

export interface Output {
  /** Which of the transform's definitions holds it. */
  definition: number;
  node: GraphNode;
}

/** Gives the fields that a node yields, as far as they are known. */
export type FieldsOf = (node: string) => readonly Field[];

export function outputsOf(document: Json): Output[] {
  return definitionsOf(new Place(document)).flatMap((place, definition) =>
    [...readGraph(place.value ?? {}).nodes.values()]
      .filter((node) => node.kind.isOutput)
      .map((node) => ({ definition, node })),
  );
}

export function isModelOutput(parameters: Place): boolean {
  return fold(parameters.at("type").text) === "datamodelobject" || /__dlm$|^model\./i.test(parameters.at("name").text);
}

function outputName(node: GraphNode): string {
  const name = objectName(parametersOf(node));
  return name && isModelOutput(parametersOf(node)) ? `model.${name}` : name;
}

const sameObject = (a: Output, b: Output) => outputName(a.node).toLowerCase() === outputName(b.node).toLowerCase();

const isNamed = (name: string, node: GraphNode) =>
  plainObject(name).toLowerCase() === objectName(parametersOf(node)).toLowerCase();

/** What the settings say about an output's object, such as its key. */
export function outputSettings(settings: Place, node: GraphNode): Place {
  const outputs = settings.at("outputs");
  const otherLayer = isModelOutput(parametersOf(node)) ? /^lake\.|__dll$/i : /^model\.|__dlm$/i;
  return outputs.exactly(
    outputs.keys.find((name) => isNamed(name, node) && !otherLayer.test(name)) ?? outputName(node),
  );
}

function descriptions(document: Place, definition: number): Place {
  const own = definitionsOf(document)[definition]?.at("outputDataObjects");
  return own?.exists ? own : document.at("outputDataObjects");
}

/** What the export says about an output's object, if anything. */
export function descriptionOf(document: Place, { definition, node }: Output): Place | undefined {
  return descriptions(document, definition).items.find((item) => isNamed(item.named.text, node));
}

function editDocument(draft: Draft, write: (document: Place) => void): Draft {
  const document = changed(draft.document, write);
  if (document === draft.document) return draft;
  return { ...draft, document: withDefinition(document, 0, definitionOf(document, 0)) };
}

function editDescription(draft: Draft, output: Output, write: (description: Place) => void): Draft {
  return editDocument(draft, (document) => {
    const description = descriptionOf(document, output);
    if (description) write(description);
  });
}

const editSettings = (draft: Draft, write: (settings: Place) => void): Draft => ({
  ...draft,
  settings: changed(draft.settings, write),
});

/** A field's type as outputDataObjects spells it. */
export function objectType(type: string): string {
  if (type === "date") return "DateOnly";
  return { text: "Text", number: "Number", time: "DateTime", boolean: "Boolean" }[familyOf(type)];
}

/** A category as outputDataObjects spells it. */
export const objectCategory = (category: string) =>
  ({ profile: "Profile", engagement: "Engagement" })[category] ?? "Other";

/** The draft with another document, in which one definition was edited. What is said of each output follows its node. */
export function followOutputs(from: Draft, document: Json, definition: number, fieldsOf: FieldsOf): Draft {
  const outputs = outputsOf(document);
  let draft: Draft = { document, settings: from.settings };
  for (const old of outputsOf(from.document).filter((output) => output.definition === definition)) {
    const now = outputs.find((output) => output.definition === definition && output.node.id === old.node.id);
    const others = outputs.filter((output) => output !== now);
    if (!now || outputName(now.node) !== outputName(old.node)) draft = followName(draft, old, now, others);
    else if (parametersOf(now.node).value !== parametersOf(old.node).value)
      draft = followFields(draft, old, now, others, fieldsOf);
  }
  return draft;
}

/** An output that joins another takes what is said of that one. One that leaves another takes a copy. */
function followName(draft: Draft, old: Output, now: Output | undefined, others: Output[]): Draft {
  const isShared = others.some((other) => sameObject(other, old));
  const moved = now && !others.some((other) => sameObject(other, now)) ? now.node : undefined;
  const entry = outputSettings(new Place(draft.settings), old.node).value;
  if (entry !== undefined && !isShared)
    draft = editSettings(draft, (root) => outputSettings(root, old.node).set(undefined));
  if (entry !== undefined && moved)
    draft = editSettings(draft, (root) => root.at("outputs").exactly(outputName(moved)).set(entry));

  return editDocument(draft, (document) => {
    const list = descriptions(document, old.definition);
    const at = list.items.findIndex((item) => isNamed(item.named.text, old.node));
    if (at < 0 || (isShared && !moved)) return;
    const kept = isShared ? [list.list[at] ?? null] : [];
    list.set(list.list.toSpliced(at, 1, ...kept, ...(moved ? [describedAs(list.item(at), old.node, moved)] : [])));
  });
}

function describedAs(description: Place, old: GraphNode, now: GraphNode): Json {
  const members: JsonObject = { name: parametersOf(now).at("name").text };
  if (description.at("label").text === objectName(parametersOf(old))) members.label = objectName(parametersOf(now));
  if (isModelOutput(parametersOf(old)) !== isModelOutput(parametersOf(now)))
    members.type = parametersOf(now).at("type").text;
  return changed(description.value ?? {}, (place) => place.assign(members));
}

/** With no mappings, an output writes the fields that it lists, or else all, under their own names. */
export function mappingsOf(parameters: Place, input: readonly { name: string }[]): Json[] {
  const mappings = parameters.at("fieldsMappings", "fieldMappings").list;
  if (mappings.length > 0) return mappings;
  const listed = parameters.at("fields").names;
  const names = listed.length > 0 ? listed : input.map(({ name }) => name);
  return names.map((name) => ({ sourceField: name, targetField: name }));
}

function writtenBy({ node }: Output, input: readonly Field[]) {
  return new Place(mappingsOf(parametersOf(node), input)).items.map((item) => ({
    source: item.at("sourceField").text,
    name: item.at("targetField").text,
  }));
}

function followFields(draft: Draft, old: Output, now: Output, others: Output[], fieldsOf: FieldsOf): Draft {
  const input = fieldsOf(now.node.sources[0] ?? "");
  const [before, after] = [writtenBy(old, input), writtenBy(now, input)];
  const beside = others
    .filter((other) => sameObject(other, now))
    .flatMap((other) => writtenBy(other, fieldsOf(other.node.sources[0] ?? "")));
  const renames = before.flatMap(({ source, name }, i) => {
    const to = before.length === after.length && after[i]?.source === source ? after[i].name : name;
    return to === name || findField(beside, name) ? [] : [{ name, to }];
  });
  const removed = before.filter(({ name }) => !findField([...after, ...beside, ...renames], name));
  const added = after.filter(({ name }) => !findField(before, name) && !renames.some(({ to }) => to === name));
  if (renames.length + removed.length + added.length === 0) return draft;

  const rename = (place: Place) => {
    const to = typeof place.value === "string" ? findField(renames, place.text)?.to : undefined;
    if (to !== undefined) place.set(to);
  };
  const inShape = (shape: (settings: Place) => Place) => {
    const key = shape(new Place(draft.settings)).at("key");
    const places = [
      ...(Array.isArray(key.value) ? key.list.map((_, i) => (at: Place) => at.at("key").item(i)) : []),
      (at: Place) => at.at("key"),
      (at: Place) => at.at("event_time"),
      (at: Place) => at.at("qualifier").at("field"),
    ];
    for (const within of places) draft = editSettings(draft, (root) => rename(within(shape(root))));
  };
  inShape((root) => outputSettings(root, now.node));
  if (others.length === 0) inShape((root) => root);

  draft = editDescription(draft, now, (description) => rename(description.at("eventDateTimeFieldName")));
  return editDescription(draft, now, (description) => {
    const fields = description.at("fields");
    // A field of the key stays, so that the fault asks for another key and none is derived unseen.
    const kept = fields.items.filter((field) => field.at("isPrimaryKey").flag || !findField(removed, field.named.text));
    fields.set([
      ...kept.map((field) => changed(field.value ?? {}, (place) => rename(place.named))),
      ...added
        .filter(({ name }) => !fields.names.some((other) => sameField(other, name)))
        .map(({ source, name }) => describedField(name, findField(input, source)?.type)),
    ]);
  });
}

/** A stated type converts the values, so none is stated for a list. */
function describedField(name: string, type: string | undefined): JsonObject {
  return { name, ...(type && type !== "list" && { type: objectType(type) }), isPrimaryKey: false };
}

/** An output's key, category, event time and qualifier, as the YAML would have them, wherever they are said. */
export function shapeOf(draft: Draft, output: Output): JsonObject {
  const all = new Place(draft.settings);
  const own = outputSettings(all, output.node);
  const description = descriptionOf(new Place(draft.document), output) ?? new Place({});
  const primary = description.at("fields").items.filter((field) => field.at("isPrimaryKey").flag);
  const described = primary.length > 0 && !all.at("key").exists ? primary.map((field) => field.named.text) : undefined;
  const category = fold([own, all, description].map((place) => place.at("category").text).find(Boolean) ?? "");
  const stated = own.at("category").exists
    ? own.at("event_time").text
    : own.at("event_time").text || all.at("event_time").text;
  return {
    key: own.at("key").value ?? described,
    category: ["profile", "engagement"].includes(category) ? category : undefined,
    event_time: stated || description.at("eventDateTimeFieldName").text || undefined,
    qualifier: own.at("qualifier").value,
  };
}

/** Writes the parts of a shape that changed: in the settings, and in the export's description if it has one. */
export function withShape(from: Draft, output: Output, shape: Json, fieldsOf: FieldsOf): Draft {
  const [old, now] = [new Place(shapeOf(from, output)), new Place(shape)];
  const differs = (part: string) => printJson(old.at(part).value ?? null) !== printJson(now.at(part).value ?? null);
  let draft: Draft = { document: from.document, settings: from.settings };
  const state = (members: JsonObject) =>
    (draft = editSettings(draft, (root) => outputSettings(root, output.node).assign(members)));

  if (differs("qualifier")) state({ qualifier: now.at("qualifier").value });
  if (differs("category") || differs("event_time")) {
    const [category, eventTime] = [now.at("category").text, now.at("event_time").value];
    const unsaid = new Place(from.settings).at("category").exists ? "other" : undefined;
    state({ category: category || unsaid, event_time: eventTime });
    draft = editDescription(draft, output, (description) =>
      description.assign({ category: objectCategory(category), eventDateTimeFieldName: eventTime }),
    );
  }
  if (differs("key")) {
    state({ key: now.at("key").value });
    const input = fieldsOf(output.node.sources[0] ?? "");
    const written = outputsOf(from.document).flatMap((other) =>
      sameObject(other, output) ? writtenBy(other, fieldsOf(other.node.sources[0] ?? "")) : [],
    );
    draft = editDescription(draft, output, (description) => {
      const fields = description.at("fields");
      const missing = now
        .at("key")
        .names.filter((name) => !fields.names.some((other) => sameField(other, name)))
        .map((name) => describedField(name, findField(input, findField(written, name)?.source ?? name)?.type));
      const isLeftOver = (field: Place) =>
        field.at("isPrimaryKey").flag && written.length > 0 && !findField(written, field.named.text);
      const kept = fields.items.filter((field) => !isLeftOver(field)).map((field) => field.value ?? null);
      fields.set(keyed([...kept, ...missing], now.at("key").names));
    });
  }
  return draft;
}

/** Marks the described fields of a key, and no others. */
export function keyed(fields: Json[], key: readonly string[]): Json[] {
  return fields.map((field) =>
    changed(field, (place) => {
      const isKey = key.some((name) => sameField(name, place.named.text));
      if (place.at("isPrimaryKey").flag !== isKey) place.at("isPrimaryKey").set(isKey);
    }),
  );
}
