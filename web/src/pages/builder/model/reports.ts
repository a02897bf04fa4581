import type { Schemas } from "@/api";
import { capitalize } from "@/format";
import { type GraphNode, isUnconnected, parametersOf } from "./graph";

/** What the server says about a node. */
export type NodeReport = Schemas["GraphDraftNode"] & {
  /** How the data breaks an output's key, if it does. */
  duplicates?: string;
};

export interface Standing {
  state: "ready" | "incomplete" | "fault" | "warning" | "waiting";
  /** What to do about it. */
  message: string;
}

const missing: Partial<Record<string, string>> = {
  field: "Choose a field",
  source: "Choose a field",
  sourceField: "Choose a field",
  name: "Give each field a name",
  formulaExpression: "Write the formula",
  sqlFilterExpression: "Write the condition",
  targetField: "Name the field to write",
  selfField: "Choose the field that identifies a row",
  parentField: "Choose the field that holds a row's parent",
  delimiter: "Give the separator",
};

/** The server words faults for those who write the JSON by hand. This words them for the forms. */
export function inPlainWords(message: string): string {
  if (message.includes("add outputs: {")) return "Choose a key: no field is certain to tell these rows apart";
  if (message.includes("so it needs qualifier:"))
    return "Give the qualifier that says whose ids this model object holds";
  if (message.includes("so it needs event_time:")) return "Choose the event time";
  if (message.endsWith('needs a value in "operands"')) return "Give each condition a value";
  if (message === 'unknown field ""' || message.startsWith('unknown field "";')) return "Choose a field";
  if (message.includes("leftKeys and")) return "Choose a field on each side of every match";
  const inFormula = /^the (?:formula for .*?|condition), at line \d+, column \d+: (.*)$/s.exec(message)?.[1];
  if (inFormula) return capitalize(inFormula);
  return (
    missing[/^"(\w+)" is missing$/.exec(message)?.[1] ?? ""] ?? capitalize(message.replace("rightQualifier", "prefix"))
  );
}

export function standingOf(node: GraphNode, report: NodeReport | undefined): Standing {
  const [fault, warning] = [report?.faults[0], report?.warnings[0]];
  if (isUnconnected(node)) {
    const slot = node.kind.inputs.find((_, i) => !node.sources[i]) ?? "Input";
    return {
      state: "incomplete",
      message: slot === "Input" ? "Connect an input" : `Connect the ${slot.toLowerCase()} input`,
    };
  }
  if (node.kind.idPrefix !== "NODE" && node.kind.summary(parametersOf(node)) === "" && (!report || fault))
    return { state: "incomplete", message: "Needs setting up" };
  if (fault) return { state: "fault", message: inPlainWords(fault) };
  if (report?.duplicates) return { state: "fault", message: report.duplicates };
  if (report?.waiting) return { state: "waiting", message: "Waits for an earlier node" };
  return warning ? { state: "warning", message: inPlainWords(warning) } : { state: "ready", message: "" };
}

/** A fault's place within a formula, if it is about the formula that the server calls `what`. */
export function faultWithin(what: string, message: string) {
  const [, line, column, rest] = /^(?:, at line (\d+), column (\d+))?: (.*)$/s.exec(message.slice(what.length)) ?? [];
  if (!message.startsWith(what) || rest === undefined) return undefined;
  return {
    message: capitalize(rest),
    line: line ? Number(line) : undefined,
    column: column ? Number(column) : undefined,
  };
}

/** Names as a sentence lists them: a, b and c. */
export function inWords(names: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}
