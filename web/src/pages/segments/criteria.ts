// A segment's tree of criteria, as the builder holds it and as a definition has it.
import { isSettings, type Settings } from "@/authoring/settings";
import {
  blankClause,
  type Condition,
  conditionOf,
  isFinished,
  nextId,
  printCondition,
  readCondition,
} from "./conditions";

interface Common {
  id: number;
  negated: boolean;
}

export interface Group extends Common {
  kind: "group";
  mode: "all" | "any";
  parts: Criterion[];
  /** The definition has no such group, and gets one only if it comes to hold several parts. */
  implied?: boolean;
}

export interface Attribute extends Common {
  kind: "attribute";
  where: Condition;
}

export interface Related extends Common {
  kind: "related" | "insight";
  object: string;
  via?: unknown;
  where: Condition;
  having: Condition;
}

export interface Membership extends Common {
  kind: "segment";
  object: string;
}

/** Anything that the builder does not understand. It is written back as it was read. */
export interface Foreign extends Common {
  kind: "foreign";
  written: unknown;
}

export type Criterion = Group | Attribute | Related | Membership | Foreign;

export type NewKind = Exclude<Criterion["kind"], "foreign">;

export function newCriterion(kind: NewKind, within: Group): Criterion {
  const common = { id: nextId(), negated: false };
  switch (kind) {
    case "group":
      return { ...common, kind, mode: within.mode === "all" ? "any" : "all", parts: [] };
    case "attribute":
      return { ...common, kind, where: conditionOf(blankClause()) };
    case "related":
      return { ...common, kind, object: "", where: conditionOf(), having: conditionOf() };
    case "insight":
      return { ...common, kind, object: "", where: conditionOf(blankClause()), having: conditionOf() };
    case "segment":
      return { ...common, kind, object: "" };
  }
}

function read(written: unknown): Criterion {
  const common = { id: nextId(), negated: false };
  const foreign: Foreign = { ...common, kind: "foreign", written };
  if (!isSettings(written)) return foreign;
  const holds = (key: string, ...others: string[]) =>
    key in written && Object.keys(written).every((found) => found === key || others.includes(found));
  for (const mode of ["all", "any"] as const) {
    const parts = written[mode];
    if (holds(mode) && Array.isArray(parts) && parts.length > 0)
      return { ...common, kind: "group", mode, parts: parts.map(read) };
  }
  if (holds("not")) {
    const inner = read(written.not);
    if (inner.kind === "foreign") return foreign;
    return inner.negated
      ? { ...common, negated: true, kind: "group", mode: "all", parts: [inner], implied: true }
      : { ...inner, negated: true };
  }
  const { where = "", having = "", via } = written;
  const object = written.related ?? written.insight ?? written.segment ?? "";
  if (typeof where !== "string" || typeof having !== "string" || typeof object !== "string") return foreign;
  if (holds("where")) return { ...common, kind: "attribute", where: readCondition(where) };
  if (holds("segment")) return { ...common, kind: "segment", object };
  const kind = holds("related", "via", "where", "having")
    ? "related"
    : holds("insight", "via", "where")
      ? "insight"
      : undefined;
  return kind ? { ...common, kind, object, via, where: readCondition(where), having: readCondition(having) } : foreign;
}

/** Reads include: or exclude: as a group, so that there is always somewhere to add. */
export function readCriteria(written: unknown, mode: Group["mode"]): Group {
  const parts = written === undefined || written === null ? [] : [read(written)];
  return parts[0]?.kind === "group"
    ? parts[0]
    : { id: nextId(), negated: false, kind: "group", mode, parts, implied: true };
}

/** Whether the criterion itself lacks something. Its parts are not looked at. */
export function isUnfinished(criterion: Criterion): boolean {
  switch (criterion.kind) {
    case "group":
      return criterion.parts.length === 0;
    case "attribute":
      return !isFinished(criterion.where) || printCondition(criterion.where) === "";
    case "segment":
      return criterion.object === "";
    case "foreign":
      return false;
    default:
      return criterion.object === "" || !isFinished(criterion.where) || !isFinished(criterion.having);
  }
}

export const countUnfinished = (group: Group): number =>
  group.parts.reduce(
    (sum, part) => sum + Number(isUnfinished(part)) + (part.kind === "group" ? countUnfinished(part) : 0),
    0,
  );

const counts = (criterion: Criterion): boolean =>
  criterion.kind === "group" ? criterion.parts.some(counts) : !isUnfinished(criterion);

/** Where each criterion was written, by its id: the keys and indexes that lead to it. */
export type Places = Map<number, string[]>;

/** Writes the finished criteria, or gives undefined if there is none, and notes each one's place. */
export function writeCriteria(criterion: Criterion, place: string[], places: Places): unknown {
  if (!counts(criterion)) return undefined;
  places.set(criterion.id, place);
  return criterion.negated
    ? { not: writePlain(criterion, [...place, "not"], places) }
    : writePlain(criterion, place, places);
}

function writePlain(criterion: Criterion, place: string[], places: Places): unknown {
  switch (criterion.kind) {
    case "group": {
      const parts = criterion.parts.filter(counts);
      if (criterion.implied && parts[0] && parts.length === 1) return writeCriteria(parts[0], place, places);
      return {
        [criterion.mode]: parts.map((part, i) => writeCriteria(part, [...place, criterion.mode, String(i)], places)),
      };
    }
    case "attribute":
      return { where: printCondition(criterion.where) };
    case "segment":
      return { segment: criterion.object };
    case "foreign":
      return criterion.written;
    default: {
      const { kind, object, via, where, having } = criterion;
      return {
        [kind]: object,
        via,
        where: printCondition(where) || undefined,
        having: printCondition(having) || undefined,
      } satisfies Settings;
    }
  }
}

/** The innermost criterion that holds a setting. */
export function criterionAt(setting: string[], places: Places): number | undefined {
  let innermost: number | undefined;
  // Places are noted from the outside in.
  for (const [id, place] of places) if (place.every((step, i) => setting[i] === step)) innermost = id;
  return innermost;
}
