import { Code, ListPlus, SlidersHorizontal, X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useApi, type Field } from "@/api";
import { Chips, Suggesting } from "@/authoring/fields";
import { useStatusOf } from "@/authoring/model";
import { sqlName, sqlObject } from "@/authoring/names";
import { asText } from "@/authoring/settings";
import type { PlacedProblem } from "@/authoring/useDraft";
import { IconButton, Input, Select } from "@/ui";
import {
  blankClause,
  conditionOf,
  hintOf,
  isDate,
  isNumber,
  operatorOf,
  operatorsFor,
  printCondition,
  readCondition,
  units,
  usualOperator,
  type Clause,
  type Condition,
  type OperatorName,
} from "./conditions";
import { Formula } from "./Formula";
import { findSubject, type Subject } from "./subjects";

interface ConditionProps {
  /** With its layer. */
  object: string;
  fields: Field[];
  subjects: Subject[];
  condition: Condition;
  onChange: (condition: Condition) => void;
  problems: PlacedProblem[];
  /** The words that start its first line. */
  lead: ReactNode;
  /** Its last clause cannot be removed. */
  required?: boolean;
}

export function ConditionEditor({
  object,
  fields,
  subjects,
  condition,
  onChange,
  problems,
  lead,
  required,
}: ConditionProps) {
  if (condition.kind === "sql") {
    const picked = condition.text.trim() === "" ? conditionOf(blankClause()) : readCondition(condition.text);
    return (
      <div className="criterion-line row top">
        {lead}
        <Formula
          label="Condition in SQL"
          value={condition.text}
          onChange={(text) => onChange({ kind: "sql", text })}
          fields={fields}
          problems={problems}
        />
        {picked.kind === "clauses" && (
          <IconButton label="Edit with pickers" icon={SlidersHorizontal} onClick={() => onChange(picked)} />
        )}
      </div>
    );
  }
  const { clauses, join } = condition;
  const setClauses = (clauses: Clause[]) => onChange({ kind: "clauses", join, clauses });
  return clauses.map((clause, index) => (
    <div key={clause.id} className="criterion-line row top">
      {index === 0 ? (
        lead
      ) : (
        <Select
          className="criterion-lead"
          aria-label="And or or"
          value={join}
          options={[
            { value: "AND", label: "and" },
            { value: "OR", label: "or" },
          ]}
          onChange={(join) => onChange({ kind: "clauses", join, clauses })}
        />
      )}
      <ClauseEditor
        object={object}
        subjects={subjects}
        clause={clause}
        onChange={(changed) => setClauses(clauses.with(index, changed))}
      />
      <div className="clause-tools row">
        {index === clauses.length - 1 && (
          <IconButton
            small
            label="Add a condition"
            icon={ListPlus}
            onClick={() => setClauses([...clauses, blankClause()])}
          />
        )}
        {index === 0 && (
          <IconButton
            small
            label="Edit as SQL"
            icon={Code}
            onClick={() => onChange({ kind: "sql", text: printCondition(condition) })}
          />
        )}
        {(!required || clauses.length > 1) && (
          <IconButton small label="Remove condition" icon={X} onClick={() => setClauses(clauses.toSpliced(index, 1))} />
        )}
      </div>
    </div>
  ));
}

interface ClauseProps {
  object: string;
  subjects: Subject[];
  clause: Clause;
  onChange: (clause: Clause) => void;
}

const firstValues = (operator: OperatorName) => (operatorOf(operator).operand === "span" ? ["30", "DAY"] : []);

/** Names for what is not offered for times, but may have been written. */
const writtenTimeLabels: Partial<Record<OperatorName, string>> = {
  equal: "is exactly",
  between: "is exactly between",
  above: "is after",
  atMost: "is up to",
};

function ClauseEditor({ object, subjects, clause, onChange }: ClauseProps) {
  const subject = findSubject(subjects, clause.subject);
  const family = subject?.family ?? clause.family;
  const change = (changes: Partial<Clause>) => onChange({ ...clause, family, written: undefined, ...changes });
  const pickSubject = (sql: string) => {
    const next = findSubject(subjects, sql)?.family ?? family;
    const operator = usualOperator[next];
    change(
      clause.subject && next === family
        ? { subject: sql }
        : { subject: sql, family: next, operator, values: firstValues(operator) },
    );
  };
  const pickOperator = (operator: OperatorName) => {
    const [from, to] = [operatorOf(clause.operator).operand, operatorOf(operator).operand];
    change({
      operator,
      values:
        from === to
          ? clause.values
          : from === "span" || to === "span"
            ? firstValues(operator)
            : clause.values.slice(0, 1).filter(Boolean),
    });
  };
  const operators = [...new Set([...operatorsFor(family), clause.operator])].map((value) => {
    const { labels } = operatorOf(value);
    const other = family === "time" ? writtenTimeLabels[value] : undefined;
    return { value, label: labels[family] ?? other ?? Object.values(labels)[0] ?? value };
  });
  const hint = clause.subject && hintOf(clause, subject?.hasTimes ?? false);
  return (
    <div className="clause row wrap grow">
      <Select
        data-first
        className="clause-subject"
        aria-label="Field"
        value={subject?.sql ?? clause.subject}
        placeholder={clause.subject ? undefined : "Field…"}
        options={subjects.map(({ sql, label }) => ({ value: sql, label }))}
        onChange={pickSubject}
      />
      {clause.subject && (
        <>
          <Select
            className="clause-operator"
            aria-label="Comparison"
            value={clause.operator}
            options={operators}
            onChange={pickOperator}
          />
          <Operand
            object={object}
            field={subject?.field}
            clause={{ ...clause, family }}
            onChange={(values) => change({ values })}
          />
        </>
      )}
      {hint && <p className="clause-hint muted">{hint}</p>}
    </div>
  );
}

/** The commonest values of a text field, read once someone starts to fill it in. */
function useCommonValues(object: string, field: string | undefined) {
  const [wanted, setWanted] = useState(false);
  const built = (useStatusOf()(object.split(".")[0] ?? "", object)?.version ?? 0) > 0;
  const name = sqlName(field ?? "");
  const sql = `SELECT o.${name} FROM ${sqlObject(object)} o WHERE o.${name} <> '' GROUP BY 1 ORDER BY COUNT(*) DESC, 1 LIMIT 50`;
  const { data } = useApi(
    "POST /query",
    { body: { sql } },
    { enabled: wanted && built && field !== undefined, live: false },
  );
  return { suggestions: (data?.rows ?? []).map((row) => asText(row[0])), onFocus: () => setWanted(true) };
}

function Operand({
  object,
  field,
  clause,
  onChange,
}: {
  object: string;
  field?: string;
  clause: Clause;
  onChange: (values: string[]) => void;
}) {
  const { family, values } = clause;
  const { suggestions, onFocus } = useCommonValues(object, family === "text" ? field : undefined);
  const set = (index: number) => (value: string) =>
    onChange(index === 0 ? [value, ...values.slice(1)] : [values[0] ?? "", value]);
  const box = (index: number, label: string) => {
    const value = values[index] ?? "";
    const common = { className: "clause-value", "aria-label": label, value, onChange: set(index) };
    if (family === "number")
      return (
        <Input {...common} inputMode="decimal" placeholder="Number" aria-invalid={value !== "" && !isNumber(value)} />
      );
    if (family === "time") return <Input {...common} type={value === "" || isDate(value) ? "date" : "text"} />;
    return <Suggesting {...common} placeholder="Value" suggestions={suggestions} onFocus={onFocus} />;
  };
  switch (operatorOf(clause.operator).operand) {
    case "none":
      return null;
    case "two":
      return (
        <>
          {box(0, "From")} and {box(1, "To")}
        </>
      );
    case "list":
      return (
        <div onFocus={onFocus}>
          <Chips
            label="Add a value"
            placeholder="Add a value…"
            values={values}
            suggestions={suggestions}
            onChange={onChange}
          />
        </div>
      );
    case "span":
      return (
        <div className="clause row">
          <Input
            className="clause-short"
            aria-label="How long"
            inputMode="numeric"
            value={values[0] ?? ""}
            aria-invalid={!/^\d*$/.test(values[0] ?? "")}
            onChange={set(0)}
          />
          <Select
            className="auto"
            aria-label="Unit"
            value={values[1]}
            options={units.map((value) => ({ value, label: `${value.toLowerCase()}s` }))}
            onChange={set(1)}
          />
        </div>
      );
    default:
      return box(0, "Value");
  }
}
