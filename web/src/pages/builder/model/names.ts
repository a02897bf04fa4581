/** Drops Data 360's decoration: F__c and ssot__F__c are both F. */
export function plainField(name: string): string {
  return /.__c$/i.test(name) ? name.slice(0, -3).replace(/(^|\.)ssot__(?=[^.]+$)/i, "$1") : name;
}

export function sameField(a: string, b: string): boolean {
  return plainField(a).toLowerCase() === plainField(b).toLowerCase();
}

/** Finds a field by any spelling of its name, as the server does. */
export function findField<Field extends { name: string }>(fields: readonly Field[], name: string): Field | undefined {
  return fields.find((field) => field.name === name) ?? fields.find((field) => sameField(field.name, name));
}

/** An object's own name, without its layer or Data 360's suffix. */
export function plainObject(name: string): string {
  return name
    .replace(/^(lake|model|insight|segment|activation)\./i, "")
    .replace(/^ssot__(.+__dlm)$/i, "$1")
    .replace(/__(dll|dlm|cio)$/i, "");
}

/** A field's name without the qualifiers that joins put before it. */
export function unqualified(name: string): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

/** The wanted name, or else that with the lowest number that is free. */
export function freeName(wanted: string, taken: readonly string[]): string {
  let name = wanted;
  for (let n = 2; taken.some((other) => sameField(other, name)); n++) name = `${wanted}_${n}`;
  return name;
}

/** How a graph names an object of a layer. */
export function datasetOf(layer: string, object: string): { name: string; type: string } {
  if (layer === "model") return { name: `${object}__dlm`, type: "dataModelObject" };
  if (layer === "insight") return { name: `${object}__cio`, type: "calculatedInsightObject" };
  return { name: layer === "lake" ? `${object}__dll` : `${layer}.${object}`, type: "dataLakeObject" };
}

export type Family = "text" | "number" | "time" | "boolean";

export function familyOf(type: string | undefined): Family {
  if (/^(integer|number|float|percent|currency)/.test(type ?? "")) return "number";
  if (type === "date" || type === "datetime") return "time";
  return type === "boolean" ? "boolean" : "text";
}

/** The type as a node's parameters spell it. */
export function graphType(type: string | undefined): string {
  if (type === "date") return "DATE_ONLY";
  return { text: "TEXT", number: "NUMBER", time: "DATETIME", boolean: "BOOLEAN" }[familyOf(type)];
}
