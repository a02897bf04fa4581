import { Plus, X } from "lucide-react";
import { sameName } from "@/authoring/names";
import { Button, Checkbox, IconButton, Input } from "@/ui";

export interface Group {
  title: string;
  fields: string[];
}

interface Props {
  picked: string[];
  onChange: (fields: string[]) => void;
}

/** A field's formula and name, either of which may still be empty. It is undefined for a plain field. */
export function computedOf(field: string) {
  const parts = /^([^]*)\sAS\s+(?:"([^"]*)"|([\p{L}\p{N}_]*))$/iu.exec(field);
  return parts ? { formula: parts[1] ?? "", name: parts[2] ?? parts[3] ?? "" } : undefined;
}

const printComputed = (formula: string, name: string) =>
  `${formula} AS ${/^([A-Za-z_]\w*)?$/.test(name) ? name : `"${name.replaceAll('"', "")}"`}`;

export function FieldPicker({ groups, picked, onChange }: Props & { groups: Group[] }) {
  const others = picked.filter(
    (name) => !computedOf(name) && !groups.some(({ fields }) => fields.some((field) => sameName(field, name))),
  );
  return [...groups, { title: "Other fields", fields: others }].map(
    ({ title, fields }) =>
      fields.length > 0 && (
        <div key={title} className="stack tight" role="group" aria-label={title}>
          <h3>{title}</h3>
          <div className="activation-fields">
            {fields.map((field) => (
              <Checkbox
                key={field}
                label={field.startsWith(`${title}.`) ? field.slice(title.length + 1) : field}
                checked={picked.some((name) => sameName(name, field))}
                onChange={(on) => onChange(on ? [...picked, field] : picked.filter((name) => !sameName(name, field)))}
              />
            ))}
          </div>
        </div>
      ),
  );
}

export function ComputedFields({ picked, onChange }: Props) {
  return (
    <div className="stack tight" role="group" aria-label="Computed and renamed">
      <h3>Computed and renamed</h3>
      {picked.map((field, i) => {
        const computed = computedOf(field);
        return (
          computed && (
            <div key={i} className="pair row">
              <Input
                className="mono"
                aria-label="Formula"
                placeholder="SHA256(LOWER(EmailAddress))"
                value={computed.formula}
                onChange={(formula) => onChange(picked.with(i, printComputed(formula, computed.name)))}
              />
              as
              <Input
                className="pair-name"
                aria-label="Sent as"
                placeholder="email_sha256"
                value={computed.name}
                onChange={(name) => onChange(picked.with(i, printComputed(computed.formula, name)))}
              />
              <IconButton small label="Remove field" icon={X} onClick={() => onChange(picked.toSpliced(i, 1))} />
            </div>
          )
        );
      })}
      <div>
        <Button small icon={Plus} onClick={() => onChange([...picked, printComputed("", "")])}>
          Add a computed field
        </Button>
      </div>
    </div>
  );
}
