import type { LakeObject } from "@/api";
import { isNumeric, quoteName } from "@/format";

/** Types that are compared and entered alike. */
export type Family = "text" | "number" | "time" | "boolean";

export function familyOf(type: string): Family {
  if (isNumeric(type)) return "number";
  return type.startsWith("date") ? "time" : type === "boolean" ? "boolean" : "text";
}

const reserved =
  /^(AND|AS|BETWEEN|CASE|DISTINCT|ELSE|EXCEPT|FALSE|FROM|HAVING|IN|INTERSECT|IS|JOIN|LIKE|NOT|NULL|ON|OR|SELECT|THEN|TRUE|UNION|USING|WHEN|WHERE|WITH)$/i;

/** A name in SQL that people will read: quoted only if it must be. */
export const sqlName = (name: string) => (/^[A-Za-z_]\w*$/.test(name) && !reserved.test(name) ? name : quoteName(name));

/** An object's name in SQL, from its name with or without a layer. */
export const sqlObject = (name: string) =>
  name.replace(
    /^((?:lake|model|insight|segment|activation)\.)?(.*)$/s,
    (_, layer: string | undefined, object: string) => (layer ?? "") + sqlName(object),
  );

const plain = (name: string) =>
  name
    .toLowerCase()
    .replace(/^(lake|model|insight|segment|activation)\./, "")
    .replace(/^ssot__|__(c|dll|dlm|cio)$/g, "");

/** Whether two spellings name one field, or one object of a layer that is known. */
export const sameName = (a: string, b: string) => plain(a) === plain(b);

export const named = <T extends { name: string }>(items: readonly T[] | null | undefined, name: string) =>
  items?.find((item) => sameName(item.name, name));

/** A bare name means the model first. */
export const findObject = (objects: LakeObject[], written: string) =>
  objects.find(({ layer, object }) => layer === "model" && sameName(object, written)) ??
  objects.find(({ layer, object }) => sameName(`${layer}.${object}`, written) || sameName(object, written));

/** The wanted name, with a number after it if it is taken. */
export function freeName(wanted: string, taken: readonly { name: string }[]): string {
  let name = wanted;
  for (let n = 2; named(taken, name); n++) name = `${wanted}_${n}`;
  return name;
}

export function nameFault(name: string, taken: readonly { name: string }[]): string | undefined {
  if (name === "") return "Give it a name.";
  if (!/^(?! )[\p{L}\p{N}_ -]{1,120}(?<! )$/u.test(name))
    return "Use letters, digits, _ and -, and spaces only between them.";
  return named(taken, name) && `The name ${name} is taken.`;
}
