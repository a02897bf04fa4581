// Graphs are imported, edited and exported at random. Each edit is also made by hand to a plain copy, which the export
// must then equal in every key, in order.
import type { Schemas } from "../src/api/types.ts";
import { bodyToSave, type Draft, draftOf, editDefinition } from "../src/pages/builder/model/draft.ts";
import { addNode, editNode, moveCards, removeNode, renameNode } from "../src/pages/builder/model/edits.ts";
import { definitionOf, readGraph } from "../src/pages/builder/model/graph.ts";
import type { Json, JsonObject, Place } from "../src/pages/builder/model/json.ts";
import { kindOf } from "../src/pages/builder/model/kinds.ts";
import { shapeOf, withShape } from "../src/pages/builder/model/outputs.ts";
import { expect, test } from "./harness.ts";

const input = [
  { name: "id", type: "text" },
  { name: "ref", type: "text" },
  { name: "at", type: "datetime" },
  { name: "amount", type: "integer" },
];
const fieldsOf = () => input;
const types: Record<string, string> = { id: "Text", ref: "Text", at: "DateTime", amount: "Number" };

function randomOf(seed: number) {
  const below = (n: number) => (seed = (seed * 48_271) % 2_147_483_647) % n;
  return { below, pick: <T>(items: readonly T[]) => items[below(items.length)]! };
}
type Random = ReturnType<typeof randomOf>;

/** Each output's name starts with the last one's, as do the names of its fields. */
function exportOf(name: string, { below, pick }: Random) {
  const outputs = Array.from({ length: 1 + below(3) }, (_, i) => ({
    id: `O${i}`,
    name: `${name}${"_x".repeat(i)}__dll`,
  }));
  const written = ["id", "ref", "at"].map((source, i) => ({ source, name: `f${"x".repeat(i)}` }));
  const nodeOf = (object: string) => ({
    action: pick(["outputD360", "Output"]),
    sources: ["F"],
    parameters: {
      name: object,
      type: "dataLakeObject",
      fieldsMappings: written.map(({ source, name }) => ({ sourceField: source, targetField: name })),
      unknown: below(9),
    },
  });
  const ids = ["L", "F", ...outputs.map(({ id }) => id)];
  const definition = {
    version: "66.0",
    nodes: {
      L: { action: "load", sources: [], parameters: { dataset: { name: "events__dll" }, sampleDetails: {} } },
      F: {
        action: "sqlFilter",
        sources: ["L"],
        note: "it's <kept>",
        parameters: { sqlFilterExpression: "amount > 0" },
      },
      ...Object.fromEntries(outputs.map(({ id, name }) => [id, nodeOf(name)])),
    },
    outputDataObjects: outputs.map(({ name }) => {
      const [category, key] = [pick(["Profile", "Engagement", "Other"]), below(2)];
      return {
        name,
        label: "Kept",
        category,
        ...(category === "Engagement" && { eventDateTimeFieldName: "fxx" }),
        fields: written.map(({ source, name }, i) => ({ name, type: types[source], isPrimaryKey: i === key })),
      };
    }),
    ui: {
      nodes: Object.fromEntries(ids.map((id, i) => [id, { label: id, top: 140 * i, left: 280 * Math.min(i, 2) }])),
      connectors: ids.slice(1).map((target) => ({ source: target === "F" ? "L" : "F", target })),
    },
  };
  const outputNode = (i: number) =>
    (definition.nodes as unknown as Record<string, ReturnType<typeof nodeOf>>)[`O${i}`]!;
  const body = pick([{ name, definition }, { name, definitions: [definition], definition }, definition]);
  return { body, definition, outputNode };
}

/** What a box holds as its text is backspaced away, and another is typed. */
const keystrokes = (from: string, to: string) => [
  ...Array.from(from, (_, i) => from.slice(0, -i - 1)),
  ...Array.from(to, (_, i) => to.slice(0, i + 1)),
];

function editAtRandom(draft: Draft, copy: ReturnType<typeof exportOf>, { below, pick }: Random, fresh: string): Draft {
  const n = below(copy.definition.outputDataObjects.length);
  const [id, { parameters }, description] = [`O${n}`, copy.outputNode(n), copy.definition.outputDataObjects[n]!];
  const change = (edit: (definition: Json) => Json, box?: string) =>
    (draft = editDefinition(draft, 0, edit, { box, fieldsOf }));
  const set = (write: (parameters: Place) => void, box?: string) =>
    change((old) => editNode(old, id, (node) => write(node.at("parameters"))), box);
  const reshape = (members: JsonObject) => {
    const output = { definition: 0, node: readGraph(definitionOf(draft.document, 0)).nodes.get(id)! };
    draft = withShape(draft, output, { ...shapeOf(draft, output), ...members }, fieldsOf);
  };
  const i = below(description.fields.length);
  const [field, mapping] = [description.fields[i]!, parameters.fieldsMappings[i]!];
  pick([
    () => {
      const old = parameters.name.replace("__dll", "");
      for (const text of keystrokes(old, fresh)) set((p) => p.at("name").set(text && `${text}__dll`), `${id} name`);
      parameters.name = description.name = `${fresh}__dll`;
    },
    () => {
      for (const text of keystrokes(field.name, `fxx${fresh}`))
        set((p) => p.at("fieldsMappings").item(i).at("targetField").set(text), `${id} field ${i}`);
      if (description.eventDateTimeFieldName === field.name) description.eventDateTimeFieldName = `fxx${fresh}`;
      field.name = mapping.targetField = `fxx${fresh}`;
    },
    () => {
      set((p) => p.at("fieldsMappings").push({ sourceField: "amount", targetField: fresh }));
      parameters.fieldsMappings.push({ sourceField: "amount", targetField: fresh });
      description.fields.push({ name: fresh, type: "Number", isPrimaryKey: false });
    },
    () => {
      if (field.isPrimaryKey || mapping.sourceField === "at") return;
      set((p) => p.at("fieldsMappings").item(i).set(undefined));
      parameters.fieldsMappings.splice(i, 1);
      description.fields.splice(i, 1);
    },
    () => {
      reshape({ key: field.name });
      for (const other of description.fields) other.isPrimaryKey = other === field;
    },
    () => {
      reshape({ category: "profile", event_time: undefined });
      description.category = "Profile";
      delete description.eventDateTimeFieldName;
    },
    () => {
      change((old) => renameNode(moveCards(old, new Map([[id, { left: 700, top: i }]])), id, fresh));
      Object.assign(copy.definition.ui.nodes[id]!, { label: fresh, left: 700, top: i });
    },
    () => {
      const { definition, id: added } = addNode(definitionOf(draft.document, 0), {
        kind: kindOf("outputD360"),
        after: "F",
      });
      change(() => definition);
      change((old) => editNode(old, added, (node) => node.at("parameters").at("name").set(parameters.name)));
      change((old) => removeNode(old, added));
    },
  ])();
  return draft;
}

test("what is not edited in an imported graph is exported, and run, as it came", async ({ tarn }) => {
  await tarn.addStream("events", "id,ref,at,amount\ne1,r1,2026-01-01T00:00:00Z,1\n");
  for (let seed = 1; seed <= 8; seed++) {
    const [name, random] = [`g${seed}`, randomOf(seed * 7919)];
    const copy = exportOf(name, random);
    await tarn.api("POST /import", { file: `${name}.json`, content: JSON.stringify(copy.body) });
    const stored = await tarn.api<{ document: string; settings: object; revision: string }>(`GET /graphs/${name}`);
    let draft = draftOf(stored);
    for (let n = 0; n < 25; n++) {
      draft = editAtRandom(draft, copy, random, `${name}_x_x${n}`);
      expect(bodyToSave(draft).document, `seed ${seed}, edit ${n}`).toBe(`${JSON.stringify(copy.body, null, 2)}\n`);
    }
    await tarn.api(`PUT /graphs/${name}`, { ...bodyToSave(draft), revision: stored.revision });
    expect(JSON.stringify(JSON.parse(tarn.read(`graphs/${name}.json`)))).toBe(JSON.stringify(copy.body));
    const { steps } = await tarn.api<{ steps: Schemas["Defined"][] }>("GET /lineage");
    const written = steps
      .find((step) => step.name === name)
      ?.writes?.map(({ name, category = "other", event_time, key, fields }) => ({
        name: `${name.object}__dll`,
        category,
        event_time,
        key,
        fields: fields?.filter(({ system }) => !system).map((field) => field.name),
      }));
    expect(written).toEqual(
      copy.definition.outputDataObjects.map(({ name, category, eventDateTimeFieldName, fields }) => ({
        name,
        category: category.toLowerCase(),
        event_time: eventDateTimeFieldName,
        key: fields.filter((field) => field.isPrimaryKey).map((field) => field.name),
        fields: fields.map((field) => field.name),
      })),
    );
  }
});
