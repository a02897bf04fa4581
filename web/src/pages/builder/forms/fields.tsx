import { Input } from "@/ui";
import { fold, type Json, type Place } from "../model/json";
import { sameField } from "../model/names";
import {
  Checklist,
  Choice,
  FieldPick,
  FieldsPick,
  type FormProps,
  Group,
  List,
  More,
  NameText,
  Text,
  types,
  Whole,
} from "./controls";
import type { Pickable } from "./Picker";

/** How text is read as another type. */
function Conversion({ change }: { change: Place }) {
  const properties = change.at("newProperties").at("typeProperties");
  const type = fold(properties.at("type").text);
  const symbols = { decimalSymbol: "Decimal sign", groupingSymbol: "Thousands sign", currencySymbol: "Currency sign" };
  return (
    <More
      label="Format and failures"
      inUse={change.at("errorValue").text !== "" || properties.at("format").text !== ""}
    >
      {type === "number" ? (
        <div className="builder-row builder-signs">
          <Group label="Decimals">
            <Whole label="Decimals" at={properties.at("scale")} />
          </Group>
          {Object.entries(symbols).map(([key, label]) => (
            <Group key={key} label={label}>
              <Text label={label} optional at={properties.at("symbols").at(key)} />
            </Group>
          ))}
        </div>
      ) : (
        <Group label="Date pattern">
          <Text label="Date pattern" optional placeholder="dd/MM/yyyy" at={properties.at("format")} />
        </Group>
      )}
      <Group label="If it does not convert">
        <Text label="If it does not convert" optional placeholder="null" at={change.at("errorValue")} />
      </Group>
    </More>
  );
}

function Changes({ at, fields, noun, blank }: { at: Place; fields: readonly Pickable[]; noun: string; blank: Json }) {
  return (
    <List noun={noun} boxed at={at} blank={blank}>
      {(item) => {
        const type = item.at("newProperties").at("typeProperties").at("type");
        return (
          <>
            <FieldPick label="Field" at={item.at("name")} fields={fields} />
            <div className="builder-row">
              <Choice label="New type" at={type} options={{ "": "Same type", ...types }} />
              <Text label="New name" optional placeholder="Same name" at={item.at("newProperties").at("name")} />
            </div>
            {type.text && <Conversion change={item} />}
          </>
        );
      }}
    </List>
  );
}

export function ConvertForm({ p, fields }: FormProps) {
  return (
    <Group label="Convert" hint="With a new name, the original field is kept too.">
      <Changes
        noun="conversion"
        at={p.at("fields")}
        fields={fields}
        blank={{ name: "", newProperties: { typeProperties: { type: "NUMBER" } } }}
      />
    </Group>
  );
}

export function SchemaForm({ p, fields }: FormProps) {
  const [slice, changes] = [p.at("slice"), p.at("fields")];
  const listed = slice.at("fields").names;
  const keepsListed = listed.length > 0 && fold(slice.at("mode").text) !== "drop";
  const isKept = ({ name }: Pickable) => listed.some((other) => sameField(other, name)) === keepsListed;
  const changeOf = (name: string) => changes.items.find((item) => sameField(item.at("name").text, name));

  /** A dropped field can no longer be renamed, so its change goes with it. */
  function keep(kept: Pickable[]) {
    const names = fields.filter((field) => kept.includes(field) === keepsListed).map(({ name }) => name);
    const order = (name: string) => listed.findIndex((other) => sameField(other, name)) + 1 || Infinity;
    p.assign({
      slice: {
        mode: keepsListed ? "SELECT" : "DROP",
        ignoreMissingFields: true,
        fields: names.toSorted((a, b) => order(a) - order(b) || 0),
      },
      fields: changes.items
        .filter((item) => kept.some(({ name }) => sameField(name, item.at("name").text)))
        .map((item) => item.value ?? null),
    });
  }

  function rename(name: string, to: string) {
    const change = changeOf(name);
    if (!change) changes.set([...changes.list, { name, newProperties: { name: to } }], `${changes.path} ${name}`);
    else if (to === "" && change.at("newProperties").keys.length === 1) change.set(undefined);
    else
      change
        .at("newProperties")
        .at("name")
        .set(to || undefined, `${changes.path} ${name}`);
  }

  return (
    <>
      <Group label="Keep and rename">
        <Checklist
          label="Fields to keep"
          fields={fields}
          isChecked={isKept}
          onChange={keep}
          beside={({ name }) => (
            <Input
              aria-label={`New name of ${name}`}
              placeholder="Same name"
              value={changeOf(name)?.at("newProperties").at("name").text ?? ""}
              onChange={(to) => rename(name, to)}
            />
          )}
        />
      </Group>
      <More
        label="Every change, with types"
        inUse={changes.names.some((name) => fields.length > 0 && !fields.some((field) => sameField(field.name, name)))}
      >
        <Changes noun="change" at={changes} fields={fields} blank={{ name: "", newProperties: {} }} />
      </More>
    </>
  );
}

/** The schema that any node may have, which applies to its result. `fields` are those that come out of it. */
export function Afterwards({ schema, fields }: { schema: Place; fields: readonly Pickable[] }) {
  const [slice, changes] = [schema.at("slice"), schema.at("fields")];
  const newNames = changes.items.map((item) => item.at("newProperties").at("name").text);
  const mentioned = [...new Set([...slice.at("fields").names, ...changes.names])].filter(
    (name) => name && !fields.some((field) => field.name === name),
  );
  const before = [
    ...fields.filter(({ name }) => !newNames.includes(name) || changes.names.includes(name)),
    ...mentioned.map((name) => ({ name })),
  ];
  const names = slice.at("fields").writing((list) =>
    slice.assign({
      mode: slice.at("mode").text || "DROP",
      ignoreMissingFields: slice.at("ignoreMissingFields").value ?? true,
      fields: list,
    }),
  );
  return (
    <More label="Then drop or rename fields" inUse={slice.at("fields").list.length + changes.list.length > 0}>
      <div className="builder-group">
        <Choice
          label="Drop or keep"
          at={slice.at("mode")}
          options={{ DROP: "Drop these", SELECT: "Keep only these" }}
          otherwise="DROP"
        />
        <FieldsPick label="Fields to drop or keep" at={names} fields={before} />
      </div>
      <Changes noun="rename" at={changes} fields={before} blank={{ name: "", newProperties: {} }} />
    </More>
  );
}

export function SplitForm({ p, fields }: FormProps) {
  const targets = p.at("targetFields");
  return (
    <>
      <div className="builder-row">
        <Group label="Split">
          <FieldPick label="Split" at={p.at("sourceField")} fields={fields} />
        </Group>
        <Group label="At each">
          <Text label="At each" at={p.at("delimiter")} />
        </Group>
      </div>
      <Group label="Into">
        <List noun="part" at={targets} blank={{ name: `part_${targets.list.length + 1}` }}>
          {(item) => <NameText label="Field name" at={item} />}
        </List>
      </Group>
    </>
  );
}
