import { type Draft, keyOf } from "./draft";
import { definitionsOf, nodePlace, parametersOf, readGraph } from "./graph";
import { changed, type Json, Place } from "./json";
import { sameField } from "./names";
import { descriptionOf, keyed, objectCategory, objectType, shapeOf } from "./outputs";
import type { NodeReport } from "./reports";

/** Adds what an editor export leaves out: each output's fields, key and category. */
function described(draft: Draft, reports: readonly NodeReport[]): Json {
  let result = changed(draft.document, (root) => root.assign({ type: "STL" }));
  for (const node of readGraph(draft.document).nodes.values()) {
    const report = reports.find(({ id }) => id === node.id);
    if (node.kind.action !== "outputD360" || !report) continue;
    const [parameters, output] = [parametersOf(node), { definition: 0, node }];
    if (parameters.at("fieldsMappings", "fieldMappings").list.length === 0) {
      const mappings = report.fields.map((field) => ({ sourceField: field.name, targetField: field.name }));
      result = changed(result, (root) => nodePlace(root, node.id).at("parameters").at("fieldsMappings").set(mappings));
    }
    if (!descriptionOf(new Place(result), output)) {
      const shape = new Place(shapeOf(draft, output));
      result = changed(result, (root) =>
        root.at("outputDataObjects").push({
          name: parameters.at("name").text,
          type: parameters.at("type").text,
          category: objectCategory(shape.at("category").text),
          eventDateTimeFieldName: shape.at("event_time").value,
        }),
      );
    }
    result = changed(result, (root) => {
      const fields = descriptionOf(root, output)?.at("fields");
      const missing = report.fields
        .filter(({ name }) => !fields?.names.some((other) => sameField(other, name)))
        .map(({ name, type }) => ({ name, type: objectType(type), isPrimaryKey: false }));
      fields?.set(keyed([...fields.list, ...missing], keyOf(report) ?? []));
    });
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
    definition: described(draft, reports),
  };
}
