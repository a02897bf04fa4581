import { api, type Field } from "@/api";
import { isNumeric, quoteName } from "@/format";
import { isTime, tableOf, type Described } from "./sql";

const commonest = 6;
const bins = 24;

export interface Profile {
  rows: number;
  filled: number;
  distinct: number;
  /** Of numbers and times. */
  range?: [low: unknown, high: unknown];
  /** The commonest values, or else a histogram over the range. */
  values?: { value: unknown; rows: number }[];
  histogram?: number[];
}

async function measure(object: Described, field: Field, signal: AbortSignal): Promise<Profile> {
  const ask = async (sql: string) => (await api("POST /query", { body: { sql } }, signal)).rows ?? [];
  const [name, table] = [quoteName(field.name), tableOf(object)];
  const isOrdered = isNumeric(field.type) || isTime(field.type);
  const place = `CAST(${isTime(field.type) ? `UNIX_TIMESTAMP(${name})` : name} AS DOUBLE)`;
  const bounds = isOrdered ? `, MIN(${name}) AS low, MAX(${name}) AS high, MIN(${place}) AS a, MAX(${place}) AS b` : "";
  const [totals] = await ask(
    `SELECT COUNT(*) AS n, COUNT(${name}) AS filled, COUNT(DISTINCT ${name}) AS different${bounds} FROM ${table}`,
  );
  const [rows, filled, distinct, low, high, ...ends] = totals as [number, number, number, ...unknown[]];
  const profile: Profile = { rows, filled, distinct, range: isOrdered && filled > 0 ? [low, high] : undefined };
  const present = `FROM ${table} WHERE ${name} IS NOT NULL`;
  const [start = NaN, end = NaN] = ends.map((value) => Number(String(value)));
  const width = (end - start) / bins;
  if (distinct > commonest && Number.isFinite(width) && width > 0) {
    const bin = `FLOOR((${place} - CAST('${start}' AS DOUBLE)) / CAST('${width}' AS DOUBLE))`;
    profile.histogram = Array<number>(bins).fill(0);
    for (const [at, count] of await ask(`SELECT ${bin} AS bin, COUNT(*) AS n ${present} GROUP BY 1`)) {
      profile.histogram[Math.max(0, Math.min(bins - 1, at as number))]! += count as number;
    }
  } else {
    const sql =
      distinct === filled
        ? `SELECT ${name} AS v, 1 AS n ${present}`
        : `SELECT ${name} AS v, COUNT(*) AS n ${present} GROUP BY 1 ORDER BY 2 DESC, 1`;
    profile.values = (await ask(`${sql} LIMIT ${commonest}`)).map(([value, count]) => ({
      value,
      rows: count as number,
    }));
  }
  return profile;
}

let turn: Promise<unknown> = Promise.resolve();

/** Profiles every row of a field. Fields go one at a time, to leave the server's other turns for other queries. */
export function profileOf(object: Described, field: Field, signal: AbortSignal): Promise<Profile> {
  const profile = turn.then(() => measure(object, field, signal));
  turn = profile.catch(() => undefined);
  return profile;
}
