import { ChartColumn, Code, Link2, ListTree, Plus, Tag, Trash2, Users, type LucideIcon } from "lucide-react";
import { createContext, use, useRef, useState, type ReactNode } from "react";
import { toJSON, type Field } from "@/api";
import { Faults } from "@/authoring/fields";
import type { Relative } from "@/authoring/model";
import { named } from "@/authoring/names";
import { asTexts } from "@/authoring/settings";
import type { PlacedProblem } from "@/authoring/useDraft";
import { Button, classes, IconButton, Select } from "@/ui";
import { ConditionEditor } from "./ConditionEditor";
import { blankClause, conditionOf, printCondition, type Condition } from "./conditions";
import {
  isUnfinished,
  newCriterion,
  type Criterion,
  type Group,
  type Membership,
  type NewKind,
  type Related,
} from "./criteria";
import { aggregatesOf, subjectsOf } from "./subjects";

/** What the criteria of one segment can name, and their faults. */
export const Scope = createContext<{
  of: string;
  fields: Field[];
  relatives: Relative[];
  problemsOf: (id: number) => PlacedProblem[];
}>({
  of: "",
  fields: [],
  relatives: [],
  problemsOf: () => [],
});

const kinds: Record<Criterion["kind"], { label: string; icon: LucideIcon; layer?: string; lacking?: string }> = {
  attribute: { label: "Field", icon: Tag },
  related: {
    label: "Related rows",
    icon: Link2,
    layer: "model",
    lacking: "No mapped object refers to these members yet.",
  },
  insight: {
    label: "Insight",
    icon: ChartColumn,
    layer: "insight",
    lacking: "No insight is grouped by these members yet.",
  },
  segment: {
    label: "Segment",
    icon: Users,
    layer: "segment",
    lacking: "There is no other segment of these members yet.",
  },
  group: { label: "Group", icon: ListTree },
  foreign: { label: "Written by hand", icon: Code },
};

const modes = [
  { value: "all", label: "All" },
  { value: "any", label: "Any" },
  { value: "not any", label: "None" },
  { value: "not all", label: "Not all" },
];

interface GroupProps {
  group: Group;
  onChange: (group: Group) => void;
  empty: string;
  tools?: ReactNode;
}

export function GroupEditor({ group, onChange, empty, tools }: GroupProps) {
  const { relatives, problemsOf } = use(Scope);
  const adders = useRef<HTMLDivElement>(null);
  const [added, setAdded] = useState<number>();
  const { parts } = group;
  const add = (kind: NewKind) => {
    const criterion = newCriterion(kind, group);
    setAdded(criterion.id);
    onChange({ ...group, parts: [...parts, criterion] });
  };
  const remove = (index: number) => {
    onChange({ ...group, parts: parts.toSpliced(index, 1) });
    adders.current?.querySelector("button")?.focus();
  };
  return (
    <div className="criteria stack">
      {(parts.length > 0 || tools) && (
        <div className="row">
          <Select
            className="auto"
            aria-label="How many must hold"
            value={`${group.negated ? "not " : ""}${group.mode}`}
            options={modes}
            onChange={(mode) =>
              onChange({ ...group, negated: mode.startsWith("not"), mode: mode.endsWith("all") ? "all" : "any" })
            }
          />
          <span className="grow muted">of these</span>
          {tools}
        </div>
      )}
      {parts.length === 0 && <p className="muted">{empty}</p>}
      {parts.map((part, index) => (
        <CriterionEditor
          key={part.id}
          criterion={part}
          isNew={part.id === added}
          onChange={(changed) => onChange({ ...group, parts: parts.with(index, changed) })}
          onRemove={() => remove(index)}
        />
      ))}
      <Faults problems={problemsOf(group.id)} />
      <div className="criteria-add row wrap" ref={adders}>
        {(["attribute", "related", "insight", "segment", "group"] as const).map((kind) => {
          const { label, layer, lacking } = kinds[kind];
          const unavailable = layer !== undefined && !relatives.some((relative) => relative.layer === layer);
          return (
            <span key={kind} title={unavailable ? lacking : undefined}>
              <Button
                small
                icon={Plus}
                aria-label={`Add ${label.toLowerCase()}`}
                disabled={unavailable}
                onClick={() => add(kind)}
              >
                {label}
              </Button>
            </span>
          );
        })}
      </div>
    </div>
  );
}

interface CriterionProps {
  criterion: Criterion;
  isNew: boolean;
  onChange: (criterion: Criterion) => void;
  onRemove: () => void;
}

const focusFirst = (element: HTMLElement | null) =>
  element?.querySelector<HTMLElement>("[data-first], .criteria-add button")?.focus();

/** A formula's editor shows its own faults. */
function isInFormula(criterion: Criterion, { setting }: PlacedProblem) {
  const key = setting?.at(-1);
  if (key === "having" && "having" in criterion) return criterion.having.kind === "sql";
  return key === "where" && "where" in criterion && criterion.where.kind === "sql";
}

function CriterionEditor({ criterion, isNew, onChange, onRemove }: CriterionProps) {
  const { of, fields, problemsOf } = use(Scope);
  const { label, icon: Icon } = kinds[criterion.kind];
  const problems = problemsOf(criterion.id);
  const className = classes(
    "criterion",
    `criterion-${criterion.kind}`,
    isUnfinished(criterion) && "unfinished",
    problems.some(({ warning }) => !warning) && "faulty",
  );
  const frame = { className, role: "group", "aria-label": label, ref: isNew ? focusFirst : undefined };
  const remove = (
    <IconButton
      label={criterion.kind === "group" ? "Remove group" : "Remove criterion"}
      icon={Trash2}
      onClick={onRemove}
    />
  );
  if (criterion.kind === "group") {
    return (
      <div {...frame}>
        <GroupEditor group={criterion} onChange={onChange} empty="Add a criterion to this group." tools={remove} />
      </div>
    );
  }
  const body = () => {
    switch (criterion.kind) {
      case "attribute":
        return (
          <ConditionEditor
            object={`model.${of}`}
            fields={fields}
            subjects={subjectsOf(fields)}
            condition={criterion.where}
            problems={problems.filter((problem) => isInFormula(criterion, problem))}
            required
            onChange={(where) => onChange({ ...criterion, where })}
            lead={<Polarity criterion={criterion} words={["Where", "Unless"]} onChange={onChange} />}
          />
        );
      case "segment":
        return (
          <div className="criterion-line row wrap">
            <Polarity criterion={criterion} words={["Is in", "Is not in"]} onChange={onChange} />
            <ObjectPicker criterion={criterion} onPick={(object) => onChange({ ...criterion, object })} />
          </div>
        );
      case "foreign":
        return (
          <>
            <p className="criterion-line row muted">Written by hand, and kept as it is:</p>
            <pre>{toJSON(criterion.written)}</pre>
          </>
        );
      default:
        return <RelatedEditor criterion={criterion} problems={problems} onChange={onChange} />;
    }
  };
  return (
    <div {...frame}>
      <span className="criterion-icon" title={label}>
        <Icon aria-hidden />
      </span>
      <div className="criterion-body stack grow">
        {body()}
        <Faults problems={problems.filter((problem) => !isInFormula(criterion, problem))} />
      </div>
      {remove}
    </div>
  );
}

function Polarity<C extends Criterion>({
  criterion,
  words: [met, missed],
  onChange,
}: {
  criterion: C;
  words: [string, string];
  onChange: (criterion: C) => void;
}) {
  return (
    <Select
      className="criterion-lead"
      aria-label="Met or not met"
      value={criterion.negated ? missed : met}
      options={[met, missed]}
      onChange={(word) => onChange({ ...criterion, negated: word === missed })}
    />
  );
}

function useRelative({ kind, object }: Related | Membership) {
  const choices = use(Scope).relatives.filter(({ layer }) => layer === kinds[kind].layer);
  return { choices, relative: named(choices, object) };
}

function ObjectPicker({
  criterion,
  onPick,
}: {
  criterion: Related | Membership;
  onPick: (object: string, relative?: Relative) => void;
}) {
  const { choices, relative } = useRelative(criterion);
  const noun = criterion.kind === "related" ? "Related object" : kinds[criterion.kind].label;
  return (
    <Select
      data-first
      className="auto"
      aria-label={noun}
      value={relative?.name ?? criterion.object}
      placeholder={criterion.object ? undefined : `${noun}…`}
      options={choices.map(({ name }) => name)}
      onChange={(name) => onPick(name, named(choices, name))}
    />
  );
}

const isEmpty = (condition: Condition) => condition.kind === "clauses" && condition.clauses.length === 0;

function RelatedEditor({
  criterion,
  problems,
  onChange,
}: {
  criterion: Related;
  problems: PlacedProblem[];
  onChange: (criterion: Related) => void;
}) {
  const { relative } = useRelative(criterion);
  const { kind, object, where, having } = criterion;
  const fields = relative?.fields ?? [];
  const paths = (relative?.paths ?? []).map((path) => path?.join(" → ") ?? "");
  const via = asTexts(criterion.via).join(" → ");
  const part = (key: "where" | "having") => ({
    object: `${kinds[kind].layer}.${object}`,
    fields,
    condition: criterion[key],
    problems: problems.filter(({ setting }) => setting?.at(-1) === key),
    onChange: (condition: Condition) => onChange({ ...criterion, [key]: condition }),
  });
  const startHaving = conditionOf({
    ...blankClause(),
    subject: "COUNT(*)",
    family: "number",
    operator: "atLeast",
    values: ["2"],
  });
  return (
    <>
      <div className="criterion-line row wrap">
        <Polarity criterion={criterion} words={["Has", "Has no"]} onChange={onChange} />
        <ObjectPicker
          criterion={criterion}
          onPick={(object, picked) => onChange({ ...criterion, object, via: picked?.paths?.[0] })}
        />
        {(paths.length > 0 || via) && (
          <>
            through{" "}
            <Select
              className="auto"
              aria-label="Path"
              value={via}
              placeholder={via ? undefined : "Path…"}
              options={paths}
              onChange={(path) => onChange({ ...criterion, via: path.split(" → ") })}
            />
          </>
        )}
        {object && isEmpty(where) && (
          <Button
            small
            variant="ghost"
            icon={Plus}
            onClick={() => onChange({ ...criterion, where: conditionOf(blankClause()) })}
          >
            Filter rows
          </Button>
        )}
        {object && kind === "related" && isEmpty(having) && (
          <Button small variant="ghost" icon={Plus} onClick={() => onChange({ ...criterion, having: startHaving })}>
            Count or total
          </Button>
        )}
      </div>
      {(object || printCondition(where)) && !isEmpty(where) && (
        <ConditionEditor
          {...part("where")}
          subjects={subjectsOf(fields)}
          lead={<span className="criterion-lead muted">where</span>}
        />
      )}
      {!isEmpty(having) && (
        <ConditionEditor
          {...part("having")}
          subjects={aggregatesOf(fields)}
          lead={<span className="criterion-lead muted">whose</span>}
        />
      )}
    </>
  );
}
