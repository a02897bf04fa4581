import type { Field, Schemas } from "@/api";
import { isNumeric, quoteName, quoteText } from "@/format";

export type Described = Schemas["Description"];

export const tableOf = ({ name }: Described) =>
  name
    .split(/\.(.*)/s, 2)
    .map(quoteName)
    .join(".");

export const isTime = (type: string) => type.startsWith("date");
const isText = (type: string) => !isNumeric(type) && !isTime(type) && type !== "boolean";

const comparisons = {
  is: "=",
  "is not": "IS DISTINCT FROM",
  "is at least": ">=",
  "is at most": "<=",
  "is above": ">",
  "is below": "<",
};
export type Operator = keyof typeof comparisons | "contains" | "is empty" | "is not empty";

export function operatorsFor(type: string): Operator[] {
  if (isText(type)) return ["contains", "is", "is not", "is empty", "is not empty"];
  return [
    ...(type === "boolean" ? ["is" as const] : (Object.keys(comparisons) as Operator[])),
    "is empty",
    "is not empty",
  ];
}

export const takesValue = (operator: Operator) => !operator.endsWith("empty");

/** The SQL for a filter. The value is always a quoted text, which the server converts to the field's type. */
export function conditionOf(field: Field, operator: Operator, value: string): string {
  const name = quoteName(field.name);
  switch (operator) {
    case "is empty":
      return `${name} IS NULL`;
    case "is not empty":
      return `${name} IS NOT NULL`;
    case "contains":
      return `INSTR(LOWER(${name}), LOWER(${quoteText(value)})) > 0`;
    default:
      return `${name} ${comparisons[operator]} ${quoteText(value)}`;
  }
}
