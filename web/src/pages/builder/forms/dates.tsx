import { isObject, type Place, printJson } from "../model/json";
import { familyOf, plainField, unqualified } from "../model/names";
import { Choice, FieldPick, type FormProps, Group, List, NameText, Text } from "./controls";

const grains = {
  YEAR: "Year",
  QUARTER: "Quarter",
  MONTH: "Month",
  WEEK: "Week",
  DAY: "Day",
  HOUR: "Hour",
  MINUTE: "Minute",
  SECOND: "Second",
  DAY_EPOCH: "Days since 1970",
  SEC_EPOCH: "Seconds since 1970",
  FISCAL_YEAR: "Fiscal year",
  FISCAL_QUARTER: "Fiscal quarter",
  FISCAL_MONTH: "Fiscal month",
  FISCAL_WEEK: "Fiscal week",
};

const timesFirst = (fields: FormProps["fields"]) =>
  fields.toSorted((a, b) => Number(familyOf(b.type) === "time") - Number(familyOf(a.type) === "time"));

function partOf(source: string, grainType: string) {
  return { name: `${plainField(unqualified(source))}_${grainType.toLowerCase()}`, grainType };
}

export function DatePartsForm({ p, fields }: FormProps) {
  return (
    <List noun="date" boxed at={p.at("grainExtractions")} blank={{ source: "", targets: [] }}>
      {(item) => {
        const [source, targets] = [item.at("source").text, item.at("targets")];
        const next =
          Object.keys(grains).find((grain) => !targets.items.some((target) => target.at("grainType").text === grain)) ??
          "YEAR";
        const isNamed = (target: Place) => target.at("name").text !== partOf(source, target.at("grainType").text).name;
        return (
          <>
            <FieldPick
              label="Date field"
              at={item.at("source")}
              fields={timesFirst(fields)}
              onPick={(name) =>
                item.assign({ source: name, targets: targets.list.length > 0 ? targets.list : [partOf(name, "YEAR")] })
              }
            />
            <List noun="part" at={targets} blank={partOf(source, next)}>
              {(target) => (
                <>
                  <Choice
                    label="Part"
                    at={target.at("grainType")}
                    options={grains}
                    onChange={(grainType) => target.assign(isNamed(target) ? { grainType } : partOf(source, grainType))}
                  />
                  <NameText label="Field name" at={target} />
                </>
              )}
            </List>
          </>
        );
      }}
    </List>
  );
}

/** A format that an export gives as a regular expression is shown, and kept until a pattern is typed in its place. */
function Pattern({ label, at }: { label: string; at: Place }) {
  return (
    <Text
      label={label}
      className="mono"
      at={at}
      placeholder={isObject(at.value) ? printJson(at.value) : "dd/MM/yyyy"}
    />
  );
}

export function FormatDateForm({ p, fields }: FormProps) {
  return (
    <>
      <Group label="Date field">
        <FieldPick label="Date field" at={p.at("sourceField")} fields={timesFirst(fields)} />
      </Group>
      <div className="builder-row">
        <Group label="Write as">
          <Pattern label="Write as" at={p.at("targetFormat")} />
        </Group>
        <Group label="New field">
          <NameText label="Field name" placeholder="Same field" at={p.at("targetField")} />
        </Group>
      </div>
      <Group
        label="If it is text, read it as"
        hint="The first pattern that fits is used. With none, the text must be in ISO form."
      >
        <List noun="pattern" at={p.at("sourceFormats")} blank="">
          {(item) => <Pattern label="Read as" at={item} />}
        </List>
      </Group>
    </>
  );
}
