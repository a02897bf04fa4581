// Conditions as a person picks them, and as the SQL that a definition holds. SQL that says anything more than the
// pickers can is kept as text, and a clause that nobody touched is written back exactly as it was read.
import type { Family } from "@/authoring/names";
import { quoteText } from "@/format";

export const units = ["MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR"] as const;

/** What an operator needs beside its subject. */
type Operand = "none" | "one" | "two" | "list" | "span" | "pattern";

export interface Operator {
  /** The SQL after the subject. */
  sql: string;
  operand: Operand;
  /** Its name for each family of types that offers it. */
  labels: Partial<Record<Family, string>>;
  /** What stands before and after a pattern's text. */
  wildcards?: [string, string];
  /** It compares the subject's day, whatever the time of day. */
  byDay?: boolean;
  /** Its span ends now. */
  untilNow?: boolean;
  /** What people would not guess from its name. */
  hint?: string;
}

const everyFamily = (label: string) => ({ text: label, number: label, time: label, boolean: label });

export const operators = {
  equal: { sql: "=", operand: "one", labels: { text: "is", number: "is" } },
  distinct: {
    sql: "IS DISTINCT FROM",
    operand: "one",
    labels: { text: "is not", number: "is not" },
    hint: "Includes rows with no value. “Has a value other than” leaves them out.",
  },
  on: { sql: "=", operand: "one", byDay: true, labels: { time: "is on" } },
  atLeast: { sql: ">=", operand: "one", labels: { number: "is at least", time: "is on or after" } },
  above: { sql: ">", operand: "one", labels: { number: "is more than" } },
  atMost: { sql: "<=", operand: "one", labels: { number: "is at most" } },
  below: { sql: "<", operand: "one", labels: { number: "is less than", time: "is before" } },
  between: { sql: "BETWEEN", operand: "two", labels: { number: "is between" } },
  days: { sql: "BETWEEN", operand: "two", byDay: true, labels: { time: "is between" } },
  recent: { sql: "BETWEEN", operand: "span", untilNow: true, labels: { time: "is in the last" } },
  newer: { sql: ">=", operand: "span", labels: { time: "is newer than" }, hint: "Includes the future." },
  older: { sql: "<", operand: "span", labels: { time: "is older than" } },
  among: { sql: "IN", operand: "list", labels: { text: "is one of", number: "is one of" } },
  contains: { sql: "ILIKE", operand: "pattern", wildcards: ["%", "%"], labels: { text: "contains" } },
  starts: { sql: "ILIKE", operand: "pattern", wildcards: ["", "%"], labels: { text: "starts with" } },
  ends: { sql: "ILIKE", operand: "pattern", wildcards: ["%", ""], labels: { text: "ends with" } },
  other: { sql: "<>", operand: "one", labels: { text: "has a value other than", number: "has a value other than" } },
  true: { sql: "IS TRUE", operand: "none", labels: { boolean: "is true" } },
  false: { sql: "IS FALSE", operand: "none", labels: { boolean: "is false" } },
  present: { sql: "IS NOT NULL", operand: "none", labels: everyFamily("has a value") },
  absent: { sql: "IS NULL", operand: "none", labels: everyFamily("has no value") },
} satisfies Record<string, Operator>;

export type OperatorName = keyof typeof operators;

const operatorNames = Object.keys(operators) as OperatorName[];

export const operatorOf = (name: OperatorName): Operator => operators[name];

export const operatorsFor = (family: Family) => operatorNames.filter((name) => operatorOf(name).labels[family]);

export const usualOperator: Record<Family, OperatorName> = {
  text: "equal",
  number: "atLeast",
  time: "recent",
  boolean: "true",
};

/** One comparison, such as Tier = 'gold'. */
export interface Clause {
  id: number;
  /** The SQL of a field or of an aggregate. It is empty until one is picked. */
  subject: string;
  family: Family;
  operator: OperatorName;
  /** For a span of time, its length and its unit. */
  values: string[];
  written?: string;
}

export type Condition =
  { kind: "clauses"; join: "AND" | "OR"; clauses: Clause[]; written?: string } | { kind: "sql"; text: string };

let lastId = 0;

/** Tells the rows of an editor apart while they move. */
export const nextId = () => ++lastId;

export const blankClause = (): Clause => ({ id: nextId(), subject: "", family: "text", operator: "equal", values: [] });

export const conditionOf = (...clauses: Clause[]): Condition => ({ kind: "clauses", join: "AND", clauses });

const number = String.raw`-?\d+(?:\.\d+)?`;
const text = `'(?:[^']|'')*'`;
const literal = String.raw`(?:${number}|${text}|DATE\s+'\d{4}-\d\d-\d\d')`;
const name = String.raw`(?:[A-Za-z_]\w*|"(?:[^"]|"")+")`;
const subject = String.raw`(?:(?:COUNT|SUM|AVG|MIN|MAX)\((?:\*|${name})\)|${name})`;

const operandPatterns: Record<Operand, string> = {
  none: "",
  one: literal,
  two: String.raw`${literal}\s+AND\s+${literal}`,
  list: String.raw`\(\s*${literal}(?:\s*,\s*${literal})*\s*\)`,
  span: String.raw`NOW\(\)\s*-\s*INTERVAL\s+\d+\s+(?:${units.join("|")})S?`,
  pattern: String.raw`${text}(?:\s+ESCAPE\s+'\\')?`,
};

export const isNumber = (value: string) => new RegExp(`^${number}$`).test(value.trim());

export const isDate = (value: string) => /^\d{4}-\d\d-\d\d$/.test(value);

function printValue(value: string | undefined, family: Family): string | undefined {
  if (value === undefined || value === "") return undefined;
  if (family === "number") return isNumber(value) ? value.trim() : undefined;
  return family === "time" && isDate(value) ? `DATE '${value}'` : quoteText(value);
}

function printOperand({ operator, values, family }: Clause): string | undefined {
  const { operand, wildcards = ["", ""] } = operatorOf(operator);
  const printed = values.map((value) => printValue(value, family));
  const [first = "", unit = "DAY"] = values;
  switch (operand) {
    case "none":
      return "";
    case "one":
      return printed[0];
    case "two":
      return printed[0] && printed[1] && `${printed[0]} AND ${printed[1]}`;
    case "list":
      return printed.length > 0 && printed.every(Boolean) ? `(${printed.join(", ")})` : undefined;
    case "span":
      return /^\d+$/.test(first) ? `NOW() - INTERVAL ${first} ${unit}` : undefined;
    case "pattern": {
      const escaped = first.replace(/[\\%_]/g, "\\$&");
      return first === "" ? undefined : quoteText(wildcards.join(escaped)) + (escaped === first ? "" : " ESCAPE '\\'");
    }
  }
}

/** What a person should know of a clause. A bare date stands for its midnight, which only SQL that was written by hand compares with. */
export function hintOf({ operator, values }: Clause, hasTimes: boolean): string | undefined {
  const { byDay, hint } = operatorOf(operator);
  if (!hasTimes) return hint;
  if (byDay) return operator === "days" ? "Whole days in UTC, with the first and the last." : "The whole day, in UTC.";
  const missesTheDay = !operatorOf(operator).labels.time && values.some(isDate);
  return missesTheDay ? "This compares with midnight. For whole days, pick “is on” or “is between”." : hint;
}

/** A clause's SQL, or undefined while something is missing from it. */
export function printClause(clause: Clause): string | undefined {
  if (clause.written !== undefined) return clause.written;
  const operand = printOperand(clause);
  if (clause.subject === "" || operand === undefined) return undefined;
  const { sql, byDay, untilNow } = operatorOf(clause.operator);
  const compared = byDay ? `CAST(${clause.subject} AS date)` : clause.subject;
  return `${compared} ${sql} ${operand}${untilNow ? " AND NOW()" : ""}`.trimEnd();
}

/** The SQL of the finished clauses, which is empty if there is none. */
export function printCondition(condition: Condition): string {
  if (condition.kind === "sql") return condition.text.trim() === "" ? "" : condition.text;
  return (
    condition.written ?? condition.clauses.flatMap((clause) => printClause(clause) ?? []).join(` ${condition.join} `)
  );
}

export const isFinished = (condition: Condition) =>
  condition.kind === "sql" || condition.clauses.every((clause) => printClause(clause) !== undefined);

const unquote = (quoted: string) => quoted.slice(quoted.indexOf("'") + 1, -1).replaceAll("''", "'");

function readPattern(operand: string, [before, after]: [string, string]): string | undefined {
  const quoted = new RegExp(text).exec(operand)?.[0] ?? "";
  const plain = quoted === operand ? String.raw`[^\\%_]+` : String.raw`(?:[^\\%_]|\\[\\%_])+`;
  return new RegExp(`^${before}(${plain})${after}$`).exec(unquote(quoted))?.[1]?.replace(/\\(.)/g, "$1");
}

function readOperand({ operand, wildcards }: Operator, sql: string): Pick<Clause, "family" | "values"> | undefined {
  if (operand === "span") {
    const [, length = "", unit = ""] = /(\d+)\s+(\w+?)S?$/i.exec(sql) ?? [];
    return { family: "time", values: [length, unit.toUpperCase()] };
  }
  if (wildcards) {
    const value = readPattern(sql, wildcards);
    return value === undefined ? undefined : { family: "text", values: [value] };
  }
  const literals = sql.match(new RegExp(literal, "gi")) ?? [];
  const values = literals.map((found) => (isNumber(found) ? found : unquote(found)));
  // A value box that is left blank means "not filled in yet", so it cannot show the empty text.
  if (values.includes("")) return undefined;
  return { family: literals.some(isNumber) ? "number" : /^DATE/i.test(literals[0] ?? "") ? "time" : "text", values };
}

function readClause(sql: string): Clause | undefined {
  for (const operator of operatorNames) {
    const known = operatorOf(operator);
    const sign = /^\w/.test(known.sql)
      ? String.raw`\s+${known.sql.replaceAll(" ", String.raw`\s+`)}\b`
      : String.raw`\s*${known.sql}`;
    const compared = known.byDay ? String.raw`CAST\((${subject})\s+AS\s+date\)` : `(${subject})`;
    const end = known.untilNow ? String.raw`\s+AND\s+NOW\(\)` : "";
    const found = new RegExp(
      String.raw`^${compared}${sign}\s*(${operandPatterns[known.operand]})${end}(?=$|\s+(?:AND|OR)\s)`,
      "i",
    ).exec(sql);
    const operand = found && readOperand(known, found[2] ?? "");
    if (operand) return { id: nextId(), subject: found[1] ?? "", operator, ...operand, written: found[0] };
  }
  return undefined;
}

/** Reads SQL into clauses if they can say exactly the same, and else keeps it as text. */
export function readCondition(written: string): Condition {
  const clauses: Clause[] = [];
  const joins = new Set<string>();
  for (let rest = written.trim(); rest !== "";) {
    const clause = readClause(rest);
    if (!clause) return { kind: "sql", text: written };
    clauses.push(clause);
    rest = rest.slice(clause.written?.length).replace(/^\s+(AND|OR)\s+/i, (_, join: string) => {
      joins.add(join.toUpperCase());
      return "";
    });
  }
  if (joins.size > 1) return { kind: "sql", text: written };
  return {
    kind: "clauses",
    join: joins.has("OR") ? "OR" : "AND",
    clauses,
    written: clauses.length > 0 ? written : undefined,
  };
}
