import { Plus } from "lucide-react";
import { useId } from "react";
import { CodeEditor, useFunctions } from "@/editor";
import { formatValue } from "@/format";
import { IconButton, Select } from "@/ui";
import { fold, isObject, type Place } from "../model/json";
import { choiceOf, operators } from "../model/kinds";
import { familyOf, findField, graphType } from "../model/names";
import { faultsWithin } from "../model/reports";
import { useNodePreview } from "../useInspection";
import { Conditions } from "./conditions";
import { Choice, FieldPick, type FormProps, Group, Text, Whole } from "./controls";

const periods = {
  DAYS: "days from now",
  WEEKS: "weeks from now",
  MONTHS: "months from now",
  QUARTERS: "quarters from now",
  YEARS: "years from now",
};

interface OperandProps {
  label: string;
  at: Place;
  type: string | undefined;
  /** The id of a list of values to suggest. */
  list?: string;
}

/** A value to compare with. A time may be relative, as -1 months from now is all of last month. */
export function Operand({ label, at, type, list }: OperandProps) {
  if (familyOf(type) === "boolean")
    return <Choice label={label} at={at} options={{ "": "Choose", true: "true", false: "false" }} />;
  if (familyOf(type) !== "time" && !isObject(at.value))
    return <Text label={label} at={at} placeholder={label} list={list} />;
  const unit = isObject(at.value) ? at.at("type").text : "";
  const isRelative = unit !== "" && !fold(unit).startsWith("absolute");
  const argument = isObject(at.value) ? at.at("argument", "value") : at;
  return (
    <div className="builder-row builder-date">
      {isRelative ? (
        <Whole label={label} at={argument} />
      ) : (
        <Text label={label} at={argument} type={/^(\d{4}-\d\d-\d\d)?$/.test(argument.text) ? "date" : "text"} />
      )}
      <Select
        aria-label={`${label}: kind of date`}
        value={isRelative ? (choiceOf(periods, unit) ?? unit) : ""}
        placeholder="a fixed date"
        options={Object.entries(periods).map(([value, text]) => ({ value, label: text }))}
        onChange={(chosen) => at.set(chosen ? { type: chosen, argument: isRelative ? argument.value : -1 } : "")}
      />
    </div>
  );
}

const textual = /CONTAIN|WITH|LIKE/;

function operatorOf(term: Place): string {
  const written = term.at("operator").text;
  return choiceOf(operators, fold(written) === "notequal" ? "NOT" : written) ?? written;
}

const isNegation = (operator: string) => operator.includes("NOT") && !operator.endsWith("NULL");

/** A term's operator, with what it compares to. */
export function Comparison({ term, type, list }: { term: Place; type: string | undefined; list?: string }) {
  const operator = operatorOf(term);
  const operands = term.at("operands");
  const isRange = (name: string) => name.endsWith("RANGE");
  const takesMany = (name: string) => name === "EQUAL" || name === "NOT" || textual.test(name);
  const offered = Object.entries(operators).filter(
    ([name]) => name === operator || familyOf(type) === "text" || !textual.test(name),
  );

  function setOperator(name: string) {
    const kept =
      name.endsWith("NULL") || isRange(name) !== isRange(operator)
        ? []
        : operands.list.slice(0, takesMany(name) ? undefined : 1);
    term.assign({ operator: name, operands: kept });
  }

  /** Emptying a value removes it, unless it is a bound, which is then open. */
  const value = (i: number): Place => {
    const item = operands.item(i);
    return item.writing((next, merge) => item.set(next === "" ? undefined : next, merge));
  };
  const bounds = operands.item(0);
  const hasBounds = bounds.at("lowerBound", "upperBound").exists;
  const bound = (i: number) =>
    operands.item(i).writing((next, merge) =>
      operands.set(
        [0, 1].map((j) => (j === i ? next : operands.list[j]) ?? ""),
        merge,
      ),
    );

  return (
    <div className="builder-row top">
      <Select
        className="builder-narrow"
        aria-label="Operator"
        value={operator}
        options={offered.map(([name, label]) => ({ value: name, label }))}
        onChange={setOperator}
      />
      {isRange(operator) ? (
        <div className="builder-group">
          <Operand label="From" at={hasBounds ? bounds.at("lowerBound") : bound(0)} type={type} />
          <Operand label="To" at={hasBounds ? bounds.at("upperBound") : bound(1)} type={type} />
        </div>
      ) : (
        !operator.endsWith("NULL") && (
          <div className="builder-group">
            {Array.from({ length: Math.max(1, operands.list.length) }, (_, i) => (
              <div key={i} className="builder-row">
                <Operand label={i === 0 ? "Value" : "Or value"} at={value(i)} type={type} list={list} />
                {takesMany(operator) && i === operands.list.length - 1 && (
                  <IconButton small label="Add another value" icon={Plus} onClick={() => operands.push("")} />
                )}
              </div>
            ))}
          </div>
        )
      )}
    </div>
  );
}

export function FilterForm({ node, p, fields, inspection }: FormProps) {
  const input = useNodePreview(inspection, node.sources[0] ?? "").data;
  const id = useId();

  function valuesOf(name: string): string[] {
    const column = input?.fields?.findIndex((field) => field.name === findField(fields, name)?.name) ?? -1;
    return [...new Set(input?.rows?.flatMap((row) => (row[column] == null ? [] : [formatValue(row[column])])))].slice(
      0,
      30,
    );
  }

  const condition = (term: Place, i: number) => {
    if (term.at("expression").exists) return <Text label="Condition" className="mono" at={term.at("expression")} />;
    const name = term.at("field").text;
    const type = findField(fields, name)?.type;
    const isTextual = type === undefined || familyOf(type) === "text";
    const pick = (field: string, picked: string | undefined) =>
      term.assign({
        field,
        type: graphType(picked),
        operands: familyOf(picked) === familyOf(type) ? term.at("operands").list : [],
      });
    return (
      <>
        <div className="builder-row">
          {p.at("filterExpressions").list.length > 1 && <span className="builder-number">{i + 1}</span>}
          <FieldPick label="Field" at={term.at("field")} fields={fields} onPick={pick} />
        </div>
        <Comparison term={term} type={type} list={isTextual ? `${id}-${i}` : undefined} />
        {isNegation(operatorOf(term)) && (
          <p className="muted small">
            Rows where {name || "it"} is empty are left out too. To keep them, add “is empty” and let any condition
            hold.
          </p>
        )}
        <datalist id={`${id}-${i}`}>
          {isTextual && valuesOf(name).map((value) => <option key={value} value={value} />)}
        </datalist>
      </>
    );
  };
  return (
    <Group label="Keep the rows where">
      <Conditions
        at={p}
        termsKey="filterExpressions"
        logicKey="filterBooleanLogic"
        blank={{ field: "", operator: "EQUAL", operands: [] }}
        boxed
      >
        {condition}
      </Conditions>
    </Group>
  );
}

export function FormulaFilterForm(props: FormProps) {
  const { p, fields, report } = props;
  const functions = useFunctions();
  const at = p.at("sqlFilterExpression");
  if (!at.exists && p.at("filterExpressions").exists) return <FilterForm {...props} />;
  return (
    <Group label="Keep the rows where">
      <CodeEditor
        language="formula"
        label="Condition"
        minLines={3}
        placeholder="amount > 100 AND status <> 'void'"
        fields={fields}
        functions={functions}
        value={at.text}
        onChange={(text) => at.set(text, at.path)}
        errors={faultsWithin("", report)}
      />
    </Group>
  );
}
