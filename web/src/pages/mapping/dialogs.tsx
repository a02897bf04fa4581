import { useState } from "react";
import { useDefinitions, useSaveDefinition, type Field, type LakeObject } from "@/api";
import { useModel, type ModelObject } from "@/authoring/model";
import { freeName, named, nameFault } from "@/authoring/names";
import { asSettings, type Settings } from "@/authoring/settings";
import { capitalize, plural } from "@/format";
import { Button, Dialog, ErrorNotice, FormField, Input, Select } from "@/ui";

/** A name as the standard model would spell it: total_spend is TotalSpend. */
const modelName = (name: string) =>
  name
    .replace(/__c$/, "")
    .split(/[^\p{L}\p{N}]+/u)
    .map(capitalize)
    .join("")
    .replace(/^(?=\p{N}|$)/u, "Field");

const types = [
  "text",
  "integer",
  "number",
  "currency",
  "percent",
  "float",
  "boolean",
  "date",
  "datetime",
  "email",
  "phone",
  "url",
];

interface NewFieldProps {
  target: ModelObject;
  source: Field;
  onAdded: (name: string) => void;
  onClose: () => void;
}

export function NewFieldDialog({ target, source, onAdded, onClose }: NewFieldProps) {
  const model = useModel().objects;
  const definition = named(useDefinitions("models").definitions, target.name);
  const save = useSaveDefinition();
  const [taken] = useState(target.fields ?? []);
  const [name, setName] = useState(() => freeName(modelName(source.name), taken));
  const [type, setType] = useState(source.type);
  const [references, setReferences] = useState("");
  const fault = nameFault(name, save.isPending ? taken : (target.fields ?? []));
  const add = () => {
    if (fault) return;
    const settings = asSettings(definition?.settings);
    const keyType = named(model, references)?.fields?.find(
      (field) => field.name === named(model, references)?.key?.[0],
    )?.type;
    const fields = { ...asSettings(settings.fields), [name]: references ? { type: keyType, references } : type };
    const onSuccess = () => {
      onAdded(name);
      onClose();
    };
    save.mutate(
      {
        section: "models",
        name: definition?.name ?? target.name,
        revision: definition?.revision,
        settings: { ...settings, fields },
      },
      { onSuccess },
    );
  };
  return (
    <Dialog
      title={`New field of ${target.name}`}
      onClose={onClose}
      onSubmit={add}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending}>
            Add field
          </Button>
        </>
      }
    >
      <p className="muted">It is added to the model at once, and this mapping fills it from {source.name}.</p>
      <FormField label="Field name" error={fault}>
        <Input value={name} onChange={setName} />
      </FormField>
      <FormField label="Refers to" hint="Pick an object if this field holds its ids. Segments can then follow it.">
        <Select
          value={references}
          placeholder="Nothing"
          options={model
            .filter(({ key, filled, name }) => key?.length === 1 && (filled || name === target.name))
            .map(({ name }) => name)}
          onChange={setReferences}
        />
      </FormField>
      {!references && (
        <FormField label="Type">
          <Select value={type} options={[...new Set([source.type, ...types])]} onChange={setType} />
        </FormField>
      )}
      <ErrorNotice error={save.error} />
    </Dialog>
  );
}

interface NewObjectProps {
  source: LakeObject;
  onAdded: (name: string, fields: Settings) => void;
  onClose: () => void;
}

export function NewObjectDialog({ source, onAdded, onClose }: NewObjectProps) {
  const [taken] = useState(useModel().objects);
  const save = useSaveDefinition();
  const [name, setName] = useState(() => freeName(modelName(source.object), taken));
  const [links, setLinks] = useState({ column: "", object: "Individual" });
  const fields: (Field & { column: string })[] = [];
  for (const field of source.fields) {
    if (!field.system) fields.push({ ...field, name: freeName(modelName(field.name), fields), column: field.name });
  }
  const fault = nameFault(name, taken);
  const add = () => {
    if (fault) return;
    const linked = named(taken, links.object);
    const reference = { type: named(linked?.fields, linked?.key?.[0] ?? "")?.type, references: links.object };
    const settings = {
      key: fields.filter(({ column }) => source.key.includes(column)).map((field) => field.name),
      fields: Object.fromEntries(
        fields.map((field) => [field.name, field.column === links.column ? reference : field.type]),
      ),
    };
    const onSuccess = () => {
      onAdded(name, Object.fromEntries(fields.map((field) => [field.name, field.column])));
      onClose();
    };
    save.mutate({ section: "models", name, settings }, { onSuccess });
  };
  return (
    <Dialog
      title="New custom object"
      onClose={onClose}
      onSubmit={add}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending}>
            Add object
          </Button>
        </>
      }
    >
      <p className="muted">
        It is added to the model at once, with the key and the {plural(fields.length, "field")} of {source.name}.
      </p>
      <FormField label="Object name" error={fault}>
        <Input value={name} onChange={setName} />
      </FormField>
      <FormField label="Field that refers to another object" hint="Segments reach these rows through it.">
        <Select
          value={links.column}
          placeholder="None"
          options={fields.map(({ column }) => column)}
          onChange={(column) => setLinks({ ...links, column })}
        />
      </FormField>
      {links.column && (
        <FormField label="It holds ids of">
          <Select
            value={links.object}
            options={taken.filter(({ key }) => key?.length === 1).map((object) => object.name)}
            onChange={(object) => setLinks({ ...links, object })}
          />
        </FormField>
      )}
      <ErrorNotice error={save.error} />
    </Dialog>
  );
}
