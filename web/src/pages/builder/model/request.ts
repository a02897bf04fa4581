import { type Draft, keyOf, outputSettings } from "./draft";
import { definitionsOf, nodePlace, parametersOf, readGraph } from "./graph";
import { changed, type Json, Place } from "./json";
import { familyOf, sameField } from "./names";
import type { NodeReport } from "./reports";

function objectType(type: string): string {
  if (type === "date") return "DateOnly";
  return { text: "Text", number: "Number", time: "DateTime", boolean: "Boolean" }[familyOf(type)];
}

/** Adds what an editor export leaves out: each output's fields, key and category. */
function described(definition: Json, settings: Place, reports: readonly NodeReport[]): Json {
  let result = changed(definition, (root) => root.assign({ type: "STL" }));
  for (const node of readGraph(definition).nodes.values()) {
    const report = reports.find(({ id }) => id === node.id);
    if (node.kind.action !== "outputD360" || !report) continue;
    const [parameters, shape] = [parametersOf(node), outputSettings(settings, node)];
    const [name, category] = [parameters.at("name").text, shape.at("category").text || "other"];
    if (parameters.at("fieldsMappings", "fieldMappings").list.length === 0) {
      const mappings = report.fields.map((field) => ({ sourceField: field.name, targetField: field.name }));
      result = changed(result, (root) => nodePlace(root, node.id).at("parameters").at("fieldsMappings").set(mappings));
    }
    if (new Place(result).at("outputDataObjects").names.includes(name)) continue;
    const key = keyOf(report) ?? [];
    result = changed(result, (root) =>
      root.at("outputDataObjects").push({
        name,
        type: parameters.at("type").text,
        category: category.charAt(0).toUpperCase() + category.slice(1),
        eventDateTimeFieldName: shape.at("event_time").text || undefined,
        fields: report.fields.map((field) => ({
          name: field.name,
          type: objectType(field.type),
          isPrimaryKey: key.some((part) => sameField(part, field.name)),
        })),
      }),
    );
  }
  return result;
}

/** The body that creates the transform through Data 360's API. A document that is one already is given as it is. */
export function asRequest(name: string, draft: Draft, reports: readonly NodeReport[]): Json {
  const [definition] = definitionsOf(new Place(draft.document));
  if (definition?.value !== draft.document) return draft.document;
  return {
    name,
    label: name,
    type: "BATCH",
    definition: described(draft.document, new Place(draft.settings), reports),
  };
}
