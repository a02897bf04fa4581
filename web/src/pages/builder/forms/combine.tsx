import type { Field } from "@/api";
import { fold, Place } from "../model/json";
import { choiceOf, joinTypes } from "../model/kinds";
import { familyOf, findField, plainField, plainObject, unqualified } from "../model/names";
import { Choice, FieldPick, type FormProps, Group, List, More, Rows, Text } from "./controls";
import { Suggestion } from "./Suggestion";

const joinMeanings: Record<string, string> = {
  LEFT_OUTER: "Every left row, once for each match.",
  INNER: "Only the rows that match.",
  LOOKUP: "Every left row exactly once, with its first match.",
  RIGHT_OUTER: "Every right row, once for each match.",
  OUTER: "Every row of both sides.",
  MULTI_VALUE_LOOKUP: "Every left row exactly once, with all its matches gathered.",
  CROSS: "Every left row with every right row.",
};

interface Side {
  fields: Field[];
  /** The one field that tells its rows apart, if there is one. */
  key: string | undefined;
  object: string;
}

/** Pairs such as customer_id and the id of customers, and like names of which one is a key. */
function likelyPairs(left: Side, right: Side): [string, string][] {
  const bare = (name: string) => fold(plainField(unqualified(name)));
  const refersTo = (field: Field, other: Field, side: Side) =>
    other.name === side.key &&
    bare(field.name) !== "id" &&
    [
      bare(other.name),
      ...[/$/, /s$/, /es$/].map((ending) => fold(side.object).replace(ending, "") + bare(other.name)),
    ].includes(bare(field.name));
  return left.fields.flatMap((a) => {
    const b = right.fields.find(
      (other) => familyOf(other.type) === familyOf(a.type) && (refersTo(a, other, right) || refersTo(other, a, left)),
    );
    return b ? [[a.name, b.name] as [string, string]] : [];
  });
}

function Matches({ node, p, fields, rightFields, inspection }: FormProps) {
  const [left, right] = [p.at("leftKeys"), p.at("rightKeys")];
  const count = Math.max(left.list.length, right.list.length, 1);
  const pairs = Array.from({ length: count }, (_, i): [string, string] => [left.names[i] ?? "", right.names[i] ?? ""]);
  const setPairs = (all: [string, string][]) =>
    p.assign({ leftKeys: all.map(([name]) => name), rightKeys: all.map(([, name]) => name) });
  const sideOf = (slot: number, sideFields: Field[]): Side => {
    const report = inspection.nodes.get(node.sources[slot] ?? "");
    const object = plainObject(report?.object ?? "") || (slot === 1 ? p.at("rightQualifier").text : "");
    return { fields: sideFields, key: report?.grain.find((key) => key?.length === 1)?.[0], object };
  };
  const suggested = pairs.flat().some(Boolean)
    ? []
    : likelyPairs(sideOf(0, fields), sideOf(1, rightFields)).slice(0, 3);
  return (
    <Group label="Match on">
      {suggested.map((pair) => (
        <Suggestion key={pair.join()} onClick={() => setPairs([pair])}>
          Use {pair.join(" = ")}
        </Suggestion>
      ))}
      <Rows
        noun="match"
        onAdd={() => setPairs([...pairs, ["", ""]])}
        onRemove={(i) => setPairs(pairs.toSpliced(i, 1))}
        rows={pairs.map(([a, b], i) => (
          <>
            <FieldPick
              label="Left field"
              placeholder="Left field"
              at={left.item(i)}
              fields={fields}
              onPick={(name) => setPairs(pairs.with(i, [name, b]))}
            />
            <span className="muted">=</span>
            <FieldPick
              label="Right field"
              placeholder="Right field"
              at={right.item(i)}
              fields={rightFields}
              onPick={(name) => setPairs(pairs.with(i, [a, name]))}
            />
          </>
        ))}
      />
    </Group>
  );
}

export function JoinForm(props: FormProps) {
  const { p } = props;
  const type = choiceOf(joinTypes, p.at("joinType").text) ?? "";
  return (
    <>
      {type !== "CROSS" && <Matches {...props} />}
      <div className="builder-row top">
        <Group label="Join type" hint={joinMeanings[type]}>
          <Choice label="Join type" at={p.at("joinType")} options={joinTypes} />
        </Group>
        <Group label="Prefix of right fields">
          <Text label="Prefix of right fields" at={p.at("rightQualifier")} />
        </Group>
      </div>
      <More label="Prefix of left fields" inUse={p.at("leftQualifier").text !== ""}>
        <Text label="Prefix of left fields" optional at={p.at("leftQualifier")} />
      </More>
    </>
  );
}

export function UpdateForm(props: FormProps) {
  const { p, fields, rightFields } = props;
  const columns = p.at("updateColumns");
  const pairs = columns.keys.map((name): [string, string] => [name, columns.exactly(name).text]);
  const setPairs = (all: [string, string][]) => columns.set(Object.fromEntries(all));
  return (
    <>
      <Matches {...props} />
      <Group label="Overwrite" hint="A row with no match keeps its values.">
        <Rows
          noun="field"
          onAdd={() => setPairs([...pairs, ["", ""]])}
          onRemove={(i) => setPairs(pairs.toSpliced(i, 1))}
          rows={pairs.map(([name, from], i) => (
            <>
              <FieldPick
                label="Field to overwrite"
                at={new Place(name)}
                fields={fields}
                onPick={(picked) =>
                  setPairs(pairs.with(i, [picked, from || (findField(rightFields, picked)?.name ?? "")]))
                }
              />
              <span className="muted">from</span>
              <FieldPick label="New value" at={columns.exactly(name)} fields={rightFields} />
            </>
          ))}
        />
      </Group>
    </>
  );
}

export function AppendForm({ p, fields, rightFields }: FormProps) {
  const mappings = p.at("fieldMappings");
  const oneSided = (side: Field[], other: Field[], key: string) =>
    side
      .filter(
        ({ name }) =>
          other.length > 0 && !findField(other, name) && !mappings.items.some((item) => item.at(key).text === name),
      )
      .map(({ name }) => name);
  const unpaired = [...oneSided(fields, rightFields, "top"), ...oneSided(rightFields, fields, "bottom")];
  return (
    <Group
      label="Fields with different names"
      hint={`Fields with the same name pair up by themselves.${unpaired.length > 0 ? ` These are null on one side: ${unpaired.join(", ")}.` : ""}`}
    >
      <List noun="pair" at={mappings} blank={{ top: "", bottom: "" }}>
        {(item) =>
          item.at("sources").exists ? (
            <span className="grow">
              {item.at("targetField").text} from {item.at("sources").names.join(", ")}
            </span>
          ) : (
            <>
              <FieldPick label="Top field" placeholder="Top field" at={item.at("top")} fields={fields} />
              <span className="muted">+</span>
              <FieldPick label="Bottom field" placeholder="Bottom field" at={item.at("bottom")} fields={rightFields} />
            </>
          )
        }
      </List>
    </Group>
  );
}
