// Controls that read and write one Place. None changes its place until the user does something.
import { Plus, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useRef, useState } from "react";
import type { Field } from "@/api";
import { Button, Checkbox, IconButton, Input, Select } from "@/ui";
import type { GraphNode } from "../model/graph";
import type { Json, Place } from "../model/json";
import { choiceOf } from "../model/kinds";
import { findField } from "../model/names";
import type { NodeReport } from "../model/reports";
import type { Inspection } from "../useInspection";
import { type Pickable, Picker, TypeIcon } from "./Picker";

export interface FormProps {
  node: GraphNode;
  /** The node's parameters. */
  p: Place;
  /** The transform's keys in the YAML. */
  settings: Place;
  /** For an output: its key, category, event time and qualifier. */
  shape: Place;
  /** The fields of its first input, and of its second. They are empty while they are not known. */
  fields: Field[];
  rightFields: Field[];
  report: NodeReport | undefined;
  inspection: Inspection;
}

/** A heading over some controls, each of which has its own accessible name. */
export function Group({ label, hint, children }: { label: string; hint?: ReactNode; children: ReactNode }) {
  return (
    <div className="builder-group">
      <div className="builder-caption">{label}</div>
      {children}
      {hint && <p className="muted small">{hint}</p>}
    </div>
  );
}

/** Settings that most nodes leave alone. It starts open if they are in use. */
export function More({ label, inUse, children }: { label: string; inUse: boolean; children: ReactNode }) {
  const [isOpen, setOpen] = useState(inUse);
  return (
    <details className="builder-more" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  );
}

type TextProps = { label: string; at: Place; /** Empty text removes the key. */ optional?: boolean } & ComponentProps<
  typeof Input
>;

export function Text({ label, at, optional, ...rest }: TextProps) {
  return (
    <Input
      aria-label={label}
      value={at.text}
      onChange={(text) => at.set(optional && text === "" ? undefined : text, at.path)}
      {...rest}
    />
  );
}

/** Names a new field. Its label, if it has one, follows for as long as it is the same as the name. */
export function NameText({ label, at, placeholder = "Name" }: { label: string; at: Place; placeholder?: string }) {
  const hasOwnLabel = at.at("label").text !== at.named.text;
  const rename = (name: string) =>
    at.keys.length === 0
      ? at.set({ name }, at.path)
      : at.assign(hasOwnLabel || !at.at("label").exists ? { name } : { name, label: name }, at.path);
  return <Input aria-label={label} placeholder={placeholder} value={at.named.text} onChange={rename} />;
}

interface ChoiceProps {
  label: string;
  at: Place;
  /** Labels by value. */
  options: Record<string, string>;
  /** What an absent value means. */
  otherwise?: string;
  onChange?: (value: string) => void;
}

export function Choice({
  label,
  at,
  options,
  otherwise = "",
  onChange = (value) => at.set(value || undefined),
}: ChoiceProps) {
  const value = choiceOf(options, at.text) ?? (at.text || otherwise);
  return (
    <Select
      aria-label={label}
      value={value}
      options={Object.entries(options).map(([key, text]) => ({ value: key, label: text }))}
      onChange={onChange}
    />
  );
}

export function Flag({ label, at }: { label: string; at: Place }) {
  return <Checkbox label={label} checked={at.flag} onChange={(checked) => at.set(checked)} />;
}

const isUnknown = (name: string, fields: readonly Pickable[]) =>
  name !== "" && fields.length > 0 && !findField(fields, name);

interface FieldPickProps {
  label: string;
  at: Place;
  fields: readonly Pickable[];
  placeholder?: string;
  /** Writes the choice, where more than the name follows from it. */
  onPick?: (name: string, type: string | undefined) => void;
}

export function FieldPick({ label, at, fields, placeholder, onPick = (name) => at.named.set(name) }: FieldPickProps) {
  const name = at.named.text;
  return (
    <Picker
      label={label}
      value={name}
      options={fields}
      placeholder={placeholder}
      invalid={isUnknown(name, fields)}
      onChange={(picked) => onPick(picked, findField(fields, picked)?.type)}
    />
  );
}

/** An ordered list of fields. */
export function FieldsPick({ label, at, fields, placeholder = "Add a field" }: Omit<FieldPickProps, "onPick">) {
  const box = useRef<HTMLDivElement>(null);
  const chosen = at.names.map((name) => findField(fields, name));
  return (
    <div ref={box} className="builder-chips">
      {at.items.map((item, i) => (
        <span key={i} className="builder-chip" data-invalid={isUnknown(item.named.text, fields) || undefined}>
          <span>{item.named.text}</span>
          <IconButton
            small
            label={`Remove ${item.named.text} from ${label}`}
            icon={X}
            onClick={() => {
              item.set(undefined);
              box.current?.querySelector("input")?.focus();
            }}
          />
        </span>
      ))}
      <Picker
        label={label}
        value=""
        placeholder={placeholder}
        options={fields.filter((field) => !chosen.includes(field))}
        onChange={(name) => at.push(name)}
      />
    </div>
  );
}

interface RowsProps {
  /** What one row is, in lower case. */
  noun: string;
  rows: ReactNode[];
  onAdd: () => void;
  onRemove: (index: number) => void;
  /** Each row is a block of several lines. */
  boxed?: boolean;
}

/** Rows that can be added and removed. The focus goes to a new row, and stays in the list when one goes. */
export function Rows({ noun, rows, onAdd, onRemove, boxed }: RowsProps) {
  const list = useRef<HTMLDivElement>(null);
  const focus = (selector: string) =>
    requestAnimationFrame(() => list.current?.querySelector<HTMLElement>(selector)?.focus());
  return (
    <div ref={list} className="builder-list">
      {rows.map((row, i) => (
        <div key={i} className={boxed ? "builder-box" : "builder-row"} role="group" aria-label={`${noun} ${i + 1}`}>
          <div className={boxed ? "builder-group grow" : "builder-row grow"}>{row}</div>
          <IconButton
            small
            label={`Remove ${noun} ${i + 1}`}
            icon={X}
            onClick={() => {
              onRemove(i);
              focus(":scope > button");
            }}
          />
        </div>
      ))}
      <Button
        small
        variant="ghost"
        icon={Plus}
        onClick={() => {
          onAdd();
          focus(":scope > div:last-of-type:not(:focus-within) :is(input, select)");
        }}
      >
        Add {noun}
      </Button>
    </div>
  );
}

type ListProps = Pick<RowsProps, "noun" | "boxed"> & {
  at: Place;
  blank: Json;
  children: (item: Place, index: number) => ReactNode;
};

/** Rows for the items of a list. */
export function List({ at, blank, children, ...rest }: ListProps) {
  return (
    <Rows
      {...rest}
      rows={at.items.map(children)}
      onAdd={() => at.push(blank)}
      onRemove={(i) => at.item(i).set(undefined)}
    />
  );
}

export function Ordering({ label, at, fields }: { label: string; at: Place; fields: readonly Pickable[] }) {
  return (
    <List noun="sort field" at={at} blank={{ fieldName: "", direction: "ASC" }}>
      {(item) => (
        <>
          <FieldPick label={label} at={item} fields={fields} />
          <Choice
            label="Direction"
            at={item.at("direction", "order", "sortOrder")}
            options={{ ASC: "Lowest first", DESC: "Highest first" }}
            otherwise="ASC"
            onChange={(direction) =>
              item.keys.length > 0
                ? item.at("direction", "order", "sortOrder").set(direction)
                : item.set({ fieldName: item.text, direction })
            }
          />
        </>
      )}
    </List>
  );
}

interface ChecklistProps {
  label: string;
  fields: readonly Pickable[];
  isChecked: (field: Pickable) => boolean;
  /** Gets all the fields that are then checked. */
  onChange: (checked: Pickable[]) => void;
  /** A control beside a checked field. */
  beside?: (field: Pickable) => ReactNode;
}

const worthSearching = 10;

export function Checklist({ label, fields, isChecked, onChange, beside }: ChecklistProps) {
  const [search, setSearch] = useState("");
  const shown = fields.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
  const count = fields.filter(isChecked).length;
  const check = (some: readonly Pickable[], checked: boolean) => {
    const result = fields.filter((field) => (some.includes(field) ? checked : isChecked(field)));
    onChange(result.length > 0 ? result : fields.slice(0, 1)); // an empty list means all fields
  };
  if (fields.length === 0) return <p className="muted small">The fields are listed once they are known.</p>;
  return (
    <div className="builder-checklist" role="group" aria-label={label}>
      <div className="builder-row">
        <Checkbox
          label={`${count} of ${fields.length}`}
          aria-label="All"
          checked={shown.every(isChecked)}
          onChange={(checked) => check(shown, checked)}
        />
        {fields.length > worthSearching && (
          <Input aria-label="Find a field" placeholder="Find a field" value={search} onChange={setSearch} />
        )}
      </div>
      {shown.map((field) => (
        <div key={field.name} className="builder-row">
          <Checkbox
            checked={isChecked(field)}
            onChange={(checked) => check([field], checked)}
            disabled={isChecked(field) && count === 1}
            label={
              <>
                <TypeIcon type={field.type} />
                <span>{field.name}</span>
              </>
            }
          />
          {isChecked(field) && beside?.(field)}
        </div>
      ))}
    </div>
  );
}

export const types = {
  TEXT: "Text",
  NUMBER: "Number",
  BOOLEAN: "Boolean",
  DATE_ONLY: "Date",
  DATETIME: "Date and time",
};

/** A whole number, which the file has as a number. */
export function Whole({ label, at, placeholder }: { label: string; at: Place; placeholder?: string }) {
  return (
    <Input
      type="number"
      aria-label={label}
      placeholder={placeholder}
      value={at.text}
      onChange={(text) => at.set(text === "" ? undefined : Math.trunc(Number(text)), at.path)}
    />
  );
}
