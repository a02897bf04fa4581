import { CodeEditor } from "@/editor";
import { isObject, type Json, type JsonObject, Place, printJson } from "../model/json";
import { findField } from "../model/names";
import { useNodePreview } from "../useInspection";
import { FieldPick, type FormProps, Group } from "./controls";
import { Picker } from "./Picker";
import { Suggestion } from "./Suggestion";

/** A JSON Schema that fits all of some values. */
function schemaOf(values: Json[]): JsonObject {
  const [objects, lists] = [values.filter(isObject), values.filter(Array.isArray)];
  if (objects.length > 0) {
    const keys = [...new Set(objects.flatMap(Object.keys))];
    return {
      type: "object",
      properties: Object.fromEntries(
        keys.map((key) => [key, schemaOf(objects.map((object) => new Place(object).exactly(key).value ?? null))]),
      ),
    };
  }
  if (lists.length > 0) return { type: "array", items: schemaOf(lists.flat() as Json[]) };
  const [type, other] = new Set(values.filter((value) => value !== null).map((value) => typeof value));
  return { type: other === undefined && (type === "number" || type === "boolean") ? type : "string" };
}

function parsed(text: unknown): Json[] {
  try {
    const value = JSON.parse(text as string) as Json;
    return typeof value === "object" && value !== null ? [value] : [];
  } catch {
    return [];
  }
}

export function FlattenJsonForm({ node, p, fields, inspection }: FormProps) {
  const at = p.at("schema").exists ? p.at("schema") : p.at("jsonSchemaDetails").at("schema");
  const input = useNodePreview(inspection, node.sources[0] ?? "").data;
  const column =
    input?.fields?.findIndex(({ name }) => name === findField(fields, p.at("sourceField").named.text)?.name) ?? -1;
  const documents = input?.rows?.flatMap((row) => parsed(row[column])) ?? [];
  return (
    <>
      <Group label="Field that holds JSON">
        <FieldPick label="Field that holds JSON" at={p.at("sourceField")} fields={fields} />
      </Group>
      <Group
        label="JSON Schema"
        hint="Its values become fields. Each array becomes a table, for an Extract table node after this one."
      >
        {documents.length > 0 && (
          <Suggestion onClick={() => at.set(printJson(schemaOf(documents), 2))}>Infer it from the preview</Suggestion>
        )}
        <CodeEditor
          language="json"
          label="JSON Schema"
          minLines={4}
          value={isObject(at.value) ? printJson(at.value, 2) : at.text}
          onChange={(text) => at.set(text, at.path)}
        />
      </Group>
    </>
  );
}

export function ExtractTableForm({ node, p, inspection }: FormProps) {
  const tables = inspection.nodes.get(node.sources[0] ?? "")?.tables ?? [];
  return (
    <Group label="Table" hint="The input must be a Flatten JSON node.">
      <Picker
        label="Table"
        placeholder="Choose a table"
        value={p.at("source").text}
        options={tables.map((name) => ({ name }))}
        onChange={(name) => p.at("source").set(name)}
      />
    </Group>
  );
}
