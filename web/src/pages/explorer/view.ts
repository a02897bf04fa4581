import { useSearchParams } from "react-router";
import type { Field } from "@/api";
import type { Sort } from "@/ui";
import { operatorsFor, takesValue, type Operator } from "./sql";

export interface Filter {
  field: Field;
  operator: Operator;
  value: string;
}

/** Which rows are shown. */
export interface View {
  filters: Filter[];
  sort?: Sort;
  offset: number;
  showSystem: boolean;
}

export const labelOf = ({ field, operator, value }: Filter) =>
  `${field.name} ${operator}${takesValue(operator) ? ` ${value}` : ""}`;

const encode = ({ field, operator, value }: Filter) => JSON.stringify([field.name, operator, value]);

function decode(text: string, fields: Field[]): Filter | undefined {
  try {
    const [name, wanted, value] = JSON.parse(text) as unknown[];
    const field = fields.find((f) => f.name === name);
    const operator = field && operatorsFor(field.type).find((o) => o === wanted);
    return operator && typeof value === "string" ? { field, operator, value } : undefined;
  } catch {
    return undefined;
  }
}

/** Keeps the view in the address. `dropped` counts the filters there that the object's fields do not allow. */
export function useView(fields: Field[]) {
  const [search, setSearch] = useSearchParams();
  const written = search.getAll("filter");
  const sorted = fields.find((field) => field.name === search.get("sort"));
  const view: View = {
    filters: written.flatMap((text) => decode(text, fields) ?? []),
    sort: sorted && { field: sorted.name, descending: search.has("descending") },
    offset: Math.max(0, parseInt(search.get("offset") ?? "") || 0),
    showSystem: search.has("system"),
  };
  const change = (changes: Partial<View>) => {
    const { filters, sort, offset, showSystem } = { ...view, offset: 0, ...changes };
    const next = new URLSearchParams(filters.map((filter) => ["filter", encode(filter)]));
    if (sort) next.set("sort", sort.field);
    if (sort?.descending) next.set("descending", "");
    if (offset > 0) next.set("offset", String(offset));
    if (showSystem) next.set("system", "");
    setSearch(next, { replace: true, flushSync: true });
  };
  return { ...view, dropped: written.length - view.filters.length, change };
}
