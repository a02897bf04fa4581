import type { Schemas } from "@/api";
import { capitalize } from "@/format";
import { type GraphNode, isUnconnected, parametersOf } from "./graph";

/** What the server says about a node. */
export type NodeReport = Schemas["GraphDraftNode"] & {
  /** How the data breaks an output's key, if it does. */
  duplicates?: string;
  /** The key was checked against a sample only. */
  isSampled?: boolean;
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

type Problem = Schemas["Problem"];

const advice: Partial<Record<NonNullable<Problem["code"]>, string>> = {
  no_key: "Choose a key: no field is certain to tell these rows apart",
  no_qualifier: "Give the qualifier that says whose ids this model object holds",
  no_event_time: "Choose the event time",
  no_output: "Add an Output node to write the result to an object.",
  missing_operand: "Give each condition a value",
  unmatched_keys: "Choose a field on each side of every match",
};

/** The server words faults for those who write the JSON by hand. This words them for the forms. */
export function inPlainWords({ code, about = "", within, message }: Problem): string {
  if (code === "unknown_field" && about === "") return "Choose a field";
  if (code === "repeated_field") return `Two fields are named ${about}. Rename one, or give a join another prefix`;
  const known = code === "missing_parameter" ? missing[about] : code && advice[code];
  return known ?? capitalize(within?.message ?? message);
}

export function standingOf(node: GraphNode, report: NodeReport | undefined): Standing {
  const fault = report?.problems.find((problem) => !problem.warning);
  const warning = report?.problems.find((problem) => problem.warning);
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

/** The faults in the formula of a field, or with "" in a filter's. */
export function faultsWithin(field: string, report: NodeReport | undefined) {
  return report?.problems.flatMap(({ about = "", within }) =>
    within && about === field ? { ...within, message: capitalize(within.message) } : [],
  );
}

/** Names as a sentence lists them: a, b and c. */
export function inWords(names: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}
