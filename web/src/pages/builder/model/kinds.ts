import {
  ArrowRightLeft,
  Braces,
  CalendarCog,
  CalendarDays,
  CircleHelp,
  Columns3,
  Blend,
  Database,
  Funnel,
  FunnelPlus,
  Group,
  HardDriveDownload,
  Layers,
  ListOrdered,
  type LucideIcon,
  Network,
  Replace,
  Scissors,
  Sigma,
  SquareFunction,
  Table2,
} from "lucide-react";
import { fold, type JsonObject, type Place } from "./json";
import { plainObject } from "./names";

export type Section = "In and out" | "Rows" | "Combine" | "Fields";

/** One type of node. */
export interface Kind {
  action: string;
  aliases?: string[];
  name: string;
  about: string;
  section: Section;
  icon: LucideIcon;
  /** The name of each input that it must have. */
  inputs: string[];
  /** It takes any number of further inputs. */
  variadic?: boolean;
  isOutput?: boolean;
  /** Data 360's editor numbers its nodes after this. */
  idPrefix: string;
  /** Its type under ui.nodes. Without one, Data 360's editor shows it within a TRANSFORM box. */
  layoutType?: string;
  /** What a new one starts with. */
  parameters: JsonObject;
  /** One line for the canvas, which is empty until it is set up. */
  summary(parameters: Place): string;
}

export const joinTypes = {
  LEFT_OUTER: "Left",
  INNER: "Inner",
  LOOKUP: "Lookup",
  RIGHT_OUTER: "Right",
  OUTER: "Outer",
  MULTI_VALUE_LOOKUP: "Multi-value lookup",
  CROSS: "Cross",
};

export const operators = {
  EQUAL: "is",
  NOT: "is not",
  GREATER_THAN: ">",
  GREATER_OR_EQUAL: "≥",
  LESS_THAN: "<",
  LESS_OR_EQUAL: "≤",
  IN_RANGE: "is between",
  NOT_IN_RANGE: "is not between",
  CONTAINS: "contains",
  DOES_NOT_CONTAIN: "does not contain",
  STARTS_WITH: "starts with",
  DOES_NOT_START_WITH: "does not start with",
  ENDS_WITH: "ends with",
  DOES_NOT_END_WITH: "does not end with",
  LIKE: "is like",
  NOT_LIKE: "is not like",
  IS_NULL: "is empty",
  IS_NOT_NULL: "is not empty",
};

/** The key of a table that an enum value spells, if any. */
export function choiceOf(table: Record<string, string>, value: string): string | undefined {
  return Object.keys(table).find((key) => fold(key) === fold(value));
}

function labelOf(table: Record<string, string>, value: string): string {
  return table[choiceOf(table, value) ?? ""] ?? value;
}

/** The name of the object that a load reads or an output writes. */
export function objectName(parameters: Place): string {
  const dataset = parameters.at("dataset");
  return plainObject((dataset.exists ? dataset : parameters).at("name", "sourceObjectName", "label").text);
}

const listed = (names: string[]) => names.filter(Boolean).join(", ");
const addedFields = (p: Place) => listed(p.at("fields").names);
const formulas = (p: Place) =>
  listed(
    p
      .at("fields")
      .items.map(
        (item) =>
          item.at("formulaExpression").text &&
          item.named.text &&
          `${item.named.text} = ${item.at("formulaExpression").text}`,
      ),
  );
const sourceField = (p: Place) => p.at("sourceField").named.text;
const keyPairs = (p: Place) =>
  listed(p.at("leftKeys").names.map((key, i) => key && `${key}\u00A0=\u00A0${p.at("rightKeys").names[i] ?? ""}`));

function operandsOf(term: Place): string {
  const isRange = fold(term.at("operator").text).endsWith("range");
  const values = term
    .at("operands")
    .items.map(
      (item) => item.text || `${item.at("argument").text} ${item.at("type").text.toLowerCase()}`.trim() || "…",
    );
  return values.join(isRange ? " and " : " or ");
}

function filterSummary(p: Place): string {
  const terms = p.at("filterExpressions").items.filter((term) => term.at("field", "expression").text);
  return listed(
    terms.map(
      (term) =>
        term.at("expression").text ||
        `${term.at("field").text} ${labelOf(operators, term.at("operator").text)} ${operandsOf(term)}`.trim(),
    ),
  );
}

function aggregateSummary(p: Place): string {
  const groups = listed(p.at("groupings").names);
  return groups ? `by ${groups}` : listed(p.at("aggregations").names);
}

function schemaSummary(p: Place): string {
  const [sliced, renamed] = [p.at("slice").at("fields").list.length, p.at("fields").list.length];
  return listed([
    sliced ? `${fold(p.at("slice").at("mode").text) === "drop" ? "drop" : "keep"} ${sliced}` : "",
    renamed ? `change ${renamed}` : "",
  ]);
}

const one = ["Input"];
const newFormula = { expressionType: "SQL", fields: [{ name: "", formulaExpression: "" }] };

/** The kinds that can be added, in the order offered. */
export const kinds: Kind[] = [
  {
    action: "load",
    name: "Input",
    about: "Read an object",
    section: "In and out",
    icon: Database,
    inputs: [],
    idPrefix: "LOAD_DATASET",
    layoutType: "LOAD_DATASET",
    parameters: { dataset: { name: "", type: "dataLakeObject" }, fields: [] },
    summary: (p) => objectName(p) && (listed(p.at("fields").names) || `all of ${objectName(p)}`),
  },
  {
    action: "outputD360",
    aliases: ["output"],
    name: "Output",
    about: "Write an object",
    section: "In and out",
    icon: HardDriveDownload,
    inputs: one,
    isOutput: true,
    idPrefix: "OUTPUT",
    layoutType: "OUTPUT",
    parameters: { name: "", type: "dataLakeObject", writeMode: "OVERWRITE", fieldsMappings: [] },
    summary: objectName,
  },
  {
    action: "filter",
    name: "Filter",
    about: "Keep the rows that meet conditions",
    section: "Rows",
    icon: Funnel,
    inputs: one,
    idPrefix: "FILTER",
    layoutType: "FILTER",
    parameters: { filterExpressions: [{ field: "", operator: "EQUAL", operands: [] }] },
    summary: filterSummary,
  },
  {
    action: "sqlFilter",
    name: "Formula filter",
    about: "Keep the rows that meet a formula",
    section: "Rows",
    icon: FunnelPlus,
    inputs: one,
    idPrefix: "FILTER",
    layoutType: "FILTER",
    parameters: { sqlFilterExpression: "" },
    summary: (p) => p.at("sqlFilterExpression").text || filterSummary(p),
  },
  {
    action: "aggregate",
    name: "Aggregate",
    about: "Group and total, pivot or roll up",
    section: "Rows",
    icon: Sigma,
    inputs: one,
    idPrefix: "AGGREGATE",
    layoutType: "AGGREGATE",
    parameters: { groupings: [], aggregations: [], nodeType: "STANDARD" },
    summary: aggregateSummary,
  },
  {
    action: "flattenJson",
    name: "Flatten JSON",
    about: "Turn JSON text into fields and tables",
    section: "Rows",
    icon: Braces,
    inputs: one,
    idPrefix: "FLATTEN_JSON",
    parameters: { sourceField: "" },
    summary: sourceField,
  },
  {
    action: "extractTable",
    name: "Extract table",
    about: "Turn a JSON array into rows",
    section: "Rows",
    icon: Table2,
    inputs: one,
    idPrefix: "EXTRACT_TABLE",
    parameters: { source: "" },
    summary: (p) => p.at("source").text,
  },
  {
    action: "join",
    name: "Join",
    about: "Add the fields of matching rows",
    section: "Combine",
    icon: Blend,
    inputs: ["Left", "Right"],
    idPrefix: "JOIN",
    layoutType: "JOIN",
    parameters: { joinType: "LEFT_OUTER", leftKeys: [], rightKeys: [], rightQualifier: "" },
    summary: (p) =>
      fold(p.at("joinType").text) === "cross"
        ? "Cross"
        : keyPairs(p) && `${labelOf(joinTypes, p.at("joinType").text)} join on ${keyPairs(p)}`,
  },
  {
    action: "appendV2",
    aliases: ["append"],
    name: "Append",
    about: "Stack the rows of several inputs",
    section: "Combine",
    icon: Layers,
    inputs: ["Top", "Bottom"],
    variadic: true,
    idPrefix: "APPEND",
    layoutType: "APPEND",
    parameters: { fieldMappings: [], allowImplicitDisjointSchema: true },
    summary: () => "all rows of each",
  },
  {
    action: "update",
    name: "Update",
    about: "Overwrite fields from matching rows",
    section: "Combine",
    icon: Replace,
    inputs: ["Left", "Right"],
    idPrefix: "UPDATE",
    layoutType: "UPDATE",
    parameters: { leftKeys: [], rightKeys: [], updateColumns: {} },
    summary: (p) => listed(p.at("updateColumns").keys),
  },
  {
    action: "formula",
    name: "Formula",
    about: "Compute fields from each row",
    section: "Fields",
    icon: SquareFunction,
    inputs: one,
    idPrefix: "FORMULA",
    parameters: newFormula,
    summary: formulas,
  },
  {
    action: "computeRelative",
    name: "Window",
    about: "Rank, or look at earlier and later rows",
    section: "Fields",
    icon: ListOrdered,
    inputs: one,
    idPrefix: "FORMULA",
    parameters: { ...newFormula, partitionBy: [], orderBy: [] },
    summary: formulas,
  },
  {
    action: "schema",
    name: "Edit fields",
    about: "Keep, drop and rename fields",
    section: "Fields",
    icon: Columns3,
    inputs: one,
    idPrefix: "EDIT_ATTRIBUTES",
    parameters: { fields: [] },
    summary: schemaSummary,
  },
  {
    action: "typeCast",
    name: "Convert",
    about: "Change a field's type",
    section: "Fields",
    icon: ArrowRightLeft,
    inputs: one,
    idPrefix: "TYPE_CAST",
    parameters: { fields: [{ name: "", newProperties: { typeProperties: { type: "NUMBER" } } }] },
    summary: addedFields,
  },
  {
    action: "bucket",
    name: "Bucket",
    about: "Label ranges or lists of values",
    section: "Fields",
    icon: Group,
    inputs: one,
    idPrefix: "BUCKET",
    parameters: { fields: [{ name: "", type: "TEXT", bucketsSetup: { sourceField: { name: "" }, buckets: [] } }] },
    summary: addedFields,
  },
  {
    action: "bucketV2",
    name: "Rule bucket",
    about: "Label the values that meet conditions",
    section: "Fields",
    icon: Group,
    inputs: one,
    idPrefix: "BUCKET",
    parameters: { sourceField: "", targetField: { name: "" }, buckets: [] },
    summary: (p) => p.at("targetField").named.text,
  },
  {
    action: "split",
    name: "Split",
    about: "Cut text into several fields",
    section: "Fields",
    icon: Scissors,
    inputs: one,
    idPrefix: "SPLIT",
    parameters: { sourceField: "", delimiter: ",", targetFields: [{ name: "part_1" }, { name: "part_2" }] },
    summary: sourceField,
  },
  {
    action: "extractGrains",
    aliases: ["extract"],
    name: "Date parts",
    about: "Take the year, month or hour of a date",
    section: "Fields",
    icon: CalendarDays,
    inputs: one,
    idPrefix: "EXTRACT",
    parameters: { grainExtractions: [{ source: "", targets: [] }] },
    summary: (p) => listed(p.at("grainExtractions").items.flatMap((extraction) => extraction.at("targets").names)),
  },
  {
    action: "formatDate",
    aliases: ["dateformatconversion"],
    name: "Format date",
    about: "Write a date in another pattern",
    section: "Fields",
    icon: CalendarCog,
    inputs: one,
    idPrefix: "FORMAT_DATE",
    parameters: { sourceField: "", sourceFormats: [], targetFormat: "yyyy-MM-dd" },
    summary: sourceField,
  },
  {
    action: "flatten",
    name: "Hierarchy path",
    about: "List each row's ancestors",
    section: "Fields",
    icon: Network,
    inputs: one,
    idPrefix: "FLATTEN",
    parameters: { selfField: "", parentField: "", pathField: { name: "path" } },
    summary: (p) => p.at("parentField").text && `up by ${p.at("parentField").text}`,
  },
];

/** A recipe's output. It is edited, but a new output is always Data 360's. */
const save: Kind = {
  action: "save",
  name: "Output",
  about: "Write a dataset",
  section: "In and out",
  icon: HardDriveDownload,
  inputs: one,
  isOutput: true,
  idPrefix: "OUTPUT",
  layoutType: "OUTPUT",
  parameters: {},
  summary: objectName,
};

export function kindOf(action: string): Kind {
  const folded = fold(action);
  return (
    [...kinds, save].find((kind) => fold(kind.action) === folded || kind.aliases?.includes(folded)) ?? {
      action,
      name: action || "Unknown",
      about: "Tarn cannot run this node",
      section: "Fields",
      icon: CircleHelp,
      inputs: one,
      idPrefix: "NODE",
      parameters: {},
      summary: () => "",
    }
  );
}
