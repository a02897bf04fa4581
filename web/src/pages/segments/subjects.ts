import type { Field } from "@/api";
import { familyOf, sameName, sqlName, type Family } from "@/authoring/names";

/** What a clause can be about. */
export interface Subject {
  sql: string;
  label: string;
  family: Family;
  /** Set when it is one field, whose values can be offered. */
  field?: string;
  /** Its values have a time of day. */
  hasTimes?: boolean;
}

export const subjectsOf = (fields: Field[]): Subject[] =>
  fields.map(({ name, type }) => ({
    sql: sqlName(name),
    label: name,
    family: familyOf(type),
    field: name,
    hasTimes: type === "datetime",
  }));

const aggregates: Partial<Record<Family, Record<string, string>>> = {
  number: { SUM: "total", AVG: "average", MAX: "highest", MIN: "lowest" },
  time: { MAX: "latest", MIN: "earliest" },
};

export const aggregatesOf = (fields: Field[]): Subject[] => [
  { sql: "COUNT(*)", label: "number of rows", family: "number" },
  ...subjectsOf(fields).flatMap(({ sql, label, family, hasTimes }) =>
    Object.entries(aggregates[family] ?? {}).map(([name, word]) => ({
      sql: `${name}(${sql})`,
      label: `${word} ${label}`,
      family,
      hasTimes,
    })),
  ),
];

export const findSubject = (subjects: Subject[], sql: string) =>
  subjects.find((subject) => sameName(subject.sql.replaceAll('"', ""), sql.replaceAll('"', "")));
