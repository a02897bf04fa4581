import { Plus, X } from "lucide-react";
import { Suggesting } from "@/authoring/fields";
import { asText, patch, type Settings } from "@/authoring/settings";
import { Button, Card, Checkbox, IconButton, Input, Table, type Column } from "@/ui";
import { fieldTypes } from "./settings";
import type { EditedField } from "./streamForm";

const dateFormats = ["dd/MM/yyyy", "MM/dd/yyyy", "dd.MM.yyyy", "dd/MM/yyyy HH:mm", "MM/dd/yyyy HH:mm"];

interface FieldsEditorProps {
  fields: EditedField[];
  onChange: (fields: EditedField[]) => void;
  /** What the stream does with no fields, and the fields that it then has. */
  otherwise: string;
  found: EditedField[];
}

export function FieldsEditor({ fields, onChange, otherwise, found }: FieldsEditorProps) {
  const change = (index: number, changes: Partial<EditedField>) =>
    onChange(fields.with(index, { ...fields[index]!, ...changes }));
  const set = (index: number, changes: Settings) =>
    change(index, { settings: patch(fields[index]!.settings, changes) });
  const control = (header: string, key: string, field: EditedField, index: number) => ({
    "aria-label": `${header} of ${field.saved ?? `field ${index + 1}`}`,
    value: asText(field.settings[key]),
    onChange: (value: string) => set(index, { [key]: value }),
  });
  const columns: Column<EditedField>[] = [
    {
      header: "Name",
      cell: (field, i) => (
        <Input {...control("Name", "", field, i)} value={field.name} onChange={(name) => change(i, { name })} />
      ),
    },
    {
      header: "Type",
      cell: (field, i) => <Suggesting {...control("Type", "type", field, i)} suggestions={fieldTypes} />,
    },
    {
      header: "Column",
      cell: (field, i) =>
        !field.settings.formula && (
          <Input {...control("Column", "from", field, i)} placeholder={field.saved ?? field.name} />
        ),
    },
    {
      header: "Date format",
      cell: (field, i) =>
        (asText(field.settings.type).startsWith("date") || "format" in field.settings) && (
          <Suggesting {...control("Format", "format", field, i)} placeholder="Detect" suggestions={dateFormats} />
        ),
    },
    { header: "Formula", cell: (field, i) => <Input {...control("Formula", "formula", field, i)} className="mono" /> },
    {
      header: "Optional",
      width: 70,
      cell: (field, i) => (
        <Checkbox
          aria-label={`A file may lack ${field.name}`}
          checked={field.settings.optional === true}
          onChange={(optional) => set(i, { optional: optional || undefined })}
        />
      ),
    },
    {
      header: "Remove",
      quiet: true,
      width: 48,
      cell: (field, i) => (
        <IconButton
          small
          label={`Remove the field ${field.name}`}
          icon={X}
          onClick={() => onChange(fields.toSpliced(i, 1))}
        />
      ),
    },
  ];
  // A list of fields is all that loads, so a first one starts from those that the stream has found.
  const isFound = fields.length === 0 && found.length > 0;
  const add = (
    <Button
      small
      icon={Plus}
      onClick={() => onChange(isFound ? found : [...fields, { name: "", settings: { type: "text" } }])}
    >
      {isFound ? "List its fields" : "Add field"}
    </Button>
  );
  return (
    <Card title="Fields" flush actions={add} className="stream-fields">
      {fields.length > 0 ? (
        <Table label="Fields" items={fields} columns={columns} />
      ) : (
        <p className="pad muted">{otherwise}</p>
      )}
    </Card>
  );
}
