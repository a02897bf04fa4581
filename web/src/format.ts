import { toJSON, type Field, type StepReport } from "./api";

export const formatCount = (n: number) => n.toLocaleString("en-US", { maximumFractionDigits: 2 });
export const formatCompact = (n: number) =>
  n.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
export const formatPercent = (share: number) =>
  share.toLocaleString("en-US", { style: "percent", maximumFractionDigits: 1 });
export const plural = (n: number, noun: string, nouns = `${noun}s`) => `${formatCount(n)} ${n === 1 ? noun : nouns}`;
export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const formatTime = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function formatSeconds(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 86400 ? `${Math.round(seconds / 3600)} h` : plural(Math.round(seconds / 86400), "day");
}

export function formatAgo(time: string, now: number): string {
  const seconds = (now - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${formatSeconds(seconds)} ago`;
}

export const isNumeric = (type: string) => /^(number|integer|double|float|percent|currency)/.test(type);

/** A cell's value as text, with every digit and its field's decimal places. Null is empty. */
export function formatValue(value: unknown, field?: Field): string {
  if (value == null) return "";
  if (typeof value === "string") return value;
  const text = toJSON(value);
  const scale = Number(/,\s*(\d+)\)$/.exec(field?.type ?? "")?.[1] ?? 0);
  if (scale === 0 || scale > 6 || !/^-?\d+(\.\d+)?$/.test(text)) return text;
  const [whole, fraction = ""] = text.split(".");
  return `${whole}.${fraction.padEnd(scale, "0")}`;
}

/** What some steps did, as in "3 inserted, 1 deleted". */
export function describeChanges(steps: Pick<StepReport, "inserted" | "updated" | "deleted">[]): string {
  const parts = (["inserted", "updated", "deleted"] as const)
    .map((change) => ({ change, rows: steps.reduce((sum, step) => sum + step[change], 0) }))
    .filter(({ rows }) => rows > 0);
  return parts.map(({ change, rows }) => `${formatCount(rows)} ${change}`).join(", ") || "no rows changed";
}

export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (text: string) => `'${text.replaceAll("'", "''")}'`;
