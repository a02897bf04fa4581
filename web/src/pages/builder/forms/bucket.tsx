import type { Place } from "../model/json";
import { familyOf, findField, graphType, plainField, unqualified } from "../model/names";
import { Conditions } from "./conditions";
import { FieldPick, Flag, type FormProps, Group, List, More, NameText, Text } from "./controls";
import { Comparison, Operand } from "./filter";

function Otherwise({ setup }: { setup: Place }) {
  const [other, empty, passes] = [
    setup.at("defaultBucketValue", "defaultBucket"),
    setup.at("nullBucketValue", "nullBucket"),
    setup.at("isPassthroughEnabled", "passthroughEnabled"),
  ];
  return (
    <More label="Other values" inUse={other.text !== "" || empty.text !== "" || passes.flag}>
      <div className="builder-row">
        <Group label="Label for others">
          <Text label="Label for others" optional placeholder="null" disabled={passes.flag} at={other} />
        </Group>
        <Group label="Label for null">
          <Text label="Label for null" optional placeholder="null" at={empty} />
        </Group>
      </div>
      <Flag label="Keep other values as they are" at={passes} />
    </More>
  );
}

const nameFor = (source: string) => `${plainField(unqualified(source))}_bucket`;

function BucketField({ item, fields }: { item: Place; fields: FormProps["fields"] }) {
  const setup = item.at("bucketsSetup");
  const type = findField(fields, setup.at("sourceField").named.text)?.type;
  const byRange = ["number", "time"].includes(familyOf(type));

  function pick(name: string, picked: string | undefined) {
    const buckets = familyOf(picked) === familyOf(type) ? setup.at("buckets").list : [];
    const bucketsSetup = { ...(setup.value as object), sourceField: { name, type: graphType(picked) }, buckets };
    item.assign({ name: item.at("name").text || nameFor(name), bucketsSetup });
  }

  return (
    <>
      <div className="builder-row">
        <FieldPick label="Field" at={setup.at("sourceField")} fields={fields} onPick={pick} />
        <NameText label="Field name" placeholder="Name of the new field" at={item} />
      </div>
      <List
        noun="bucket"
        boxed={familyOf(type) !== "number"}
        at={setup.at("buckets")}
        blank={byRange ? { value: "" } : { value: "", sourceValues: [""] }}
      >
        {(bucket) => (
          <>
            <Text label="Label" placeholder="Label" at={bucket.at("value")} />
            {bucket.at("sourceValues").exists ? (
              <List noun="value" at={bucket.at("sourceValues")} blank="">
                {(value) => <Text label="Value" placeholder="Value" at={value} />}
              </List>
            ) : (
              <>
                <Operand label="From" at={bucket.at("rangeStart")} type={type} />
                <Operand label="To" at={bucket.at("rangeEnd")} type={type} />
              </>
            )}
          </>
        )}
      </List>
      <Otherwise setup={setup} />
    </>
  );
}

export function BucketForm({ p, fields }: FormProps) {
  return (
    <Group
      label="Label the values of"
      hint="The first bucket that holds a value wins. A range holds both its bounds, and an empty bound is open."
    >
      <List
        noun="field"
        boxed
        at={p.at("fields")}
        blank={{ name: "", type: "TEXT", bucketsSetup: { sourceField: { name: "" }, buckets: [] } }}
      >
        {(item) => <BucketField item={item} fields={fields} />}
      </List>
    </Group>
  );
}

export function BucketTermsForm({ p, fields }: FormProps) {
  const type = findField(fields, p.at("sourceField").named.text)?.type;
  const term = { operator: "EQUAL", operands: [] };
  const pick = (name: string) =>
    p.assign(
      p.at("targetField").named.text
        ? { sourceField: name }
        : { sourceField: name, targetField: { name: nameFor(name) } },
    );
  return (
    <>
      <div className="builder-row">
        <Group label="Label the values of">
          <FieldPick label="Field" at={p.at("sourceField")} fields={fields} onPick={pick} />
        </Group>
        <Group label="New field">
          <NameText label="Field name" at={p.at("targetField")} />
        </Group>
      </div>
      <List noun="bucket" boxed at={p.at("buckets")} blank={{ value: "", terms: [term] }}>
        {(bucket) => (
          <>
            <Text label="Label" placeholder="Label" at={bucket.at("value")} />
            <Conditions at={bucket} termsKey="terms" logicKey="booleanLogic" blank={term}>
              {(item) => <Comparison term={item} type={type} />}
            </Conditions>
          </>
        )}
      </List>
      <Otherwise setup={p} />
    </>
  );
}
