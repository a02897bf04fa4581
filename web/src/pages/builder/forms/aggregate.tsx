import { plural } from "@/format";
import { Checkbox, ErrorNotice } from "@/ui";
import { fold, type Json, Place } from "../model/json";
import { choiceOf } from "../model/kinds";
import { familyOf, plainField, unqualified } from "../model/names";
import { useDistinctValues } from "../useInspection";
import { Choice, FieldPick, FieldsPick, Flag, type FormProps, Group, List, More, NameText, Text } from "./controls";
import { Suggestion } from "./Suggestion";

const actions = {
  SUM: "Sum",
  COUNT: "Count",
  UNIQUE: "Unique",
  AVG: "Average",
  MIN: "Minimum",
  MAX: "Maximum",
  MEDIAN: "Median",
  STDDEV: "Std. deviation",
  STDDEVP: "Std. dev. of all",
  VAR: "Variance",
  VARP: "Variance of all",
};

const mostValues = 200;

const nameFor = (action: string, source: string) =>
  `${action.toLowerCase()}_${plainField(unqualified(source)) || "rows"}`;

function Aggregation({ item, fields }: { item: Place; fields: FormProps["fields"] }) {
  const [action, source] = [
    choiceOf(actions, item.at("action").text) ?? item.at("action").text,
    item.at("source").text,
  ];
  /** The name follows the choices until the user writes one. */
  const set = (nextAction: string, nextSource: string) => {
    const isNamed = !["", nameFor(action, source)].includes(item.at("name").text);
    item.assign({
      action: nextAction,
      source: nextSource || undefined,
      name: isNamed ? item.at("name").text : nameFor(nextAction, nextSource),
    });
  };
  const numbersFirst = fields.toSorted(
    (a, b) => Number(familyOf(b.type) === "number") - Number(familyOf(a.type) === "number"),
  );
  return (
    <>
      <Choice
        label="Function"
        at={item.at("action")}
        options={actions}
        onChange={(chosen) => set(chosen, chosen === "COUNT" ? "" : source)}
      />
      <FieldPick
        label="Of field"
        placeholder={action === "COUNT" ? "All rows" : "Field"}
        at={item.at("source")}
        fields={numbersFirst}
        onPick={(name) => set(action, name)}
      />
      <NameText label="Result name" at={item} />
    </>
  );
}

/** Offers the values that any row of the input has, and the list lacks. */
function UnlistedValues({ node, inspection, names, at }: FormProps & { names: string[]; at: Place }) {
  const { data, error } = useDistinctValues(inspection, node, names, mostValues);
  if (!data) return <ErrorNotice error={error} />;
  if (data.more)
    return <p className="toned tone-warn small">There are over {mostValues} values. List those that you want.</p>;
  const spelled = (values: Json) => JSON.stringify(new Place(values).items.map((value) => value.exists && value.text));
  const listed = new Set(at.list.map(spelled));
  const unlisted = ((data.rows ?? []) as Json[]).filter((values) => !listed.has(spelled(values)));
  return (
    unlisted.length > 0 && (
      <Suggestion onClick={() => at.set([...at.list, ...unlisted])}>
        {listed.size === 0
          ? `Use its ${plural(unlisted.length, "value")}`
          : `Add ${plural(unlisted.length, "unlisted value")}`}
      </Suggestion>
    )
  );
}

function Pivot(props: FormProps) {
  const { p, fields } = props;
  const pivot = p.at("pivot_v2");
  const [sources, combinations] = [pivot.at("sourceFields"), pivot.at("valueCombinations")];
  if (p.at("pivots").list.length > 0 && sources.list.length === 0) {
    return (
      <List noun="pivot" boxed at={p.at("pivots")} blank={{ sourceField: "", values: [] }}>
        {(item) => (
          <>
            <FieldPick label="Pivot by" at={item.at("sourceField")} fields={fields} />
            <List noun="value" at={item.at("values")} blank="">
              {(value) => <Text label="Value" at={value} />}
            </List>
          </>
        )}
      </List>
    );
  }
  return (
    <Group
      label="Pivot by"
      hint="Each aggregation is repeated for each value that is listed. Rows with another value are not counted."
    >
      <FieldsPick
        label="Pivot by"
        fields={fields}
        at={sources.writing((names) =>
          pivot.set(
            Array.isArray(names) && names.length === 0 ? undefined : { sourceFields: names, valueCombinations: [] },
          ),
        )}
      />
      {sources.list.length > 0 && <UnlistedValues {...props} names={sources.names} at={combinations} />}
      {sources.list.length > 0 && (
        <List noun="value" at={combinations} blank={sources.list.map(() => "")}>
          {(item) =>
            sources.names.map((name, i) => (
              <Text key={i} label={`Value of ${name}`} placeholder={name} at={item.item(i)} />
            ))
          }
        </List>
      )}
    </Group>
  );
}

function Hierarchy({ p, fields }: FormProps) {
  return (
    <div className="builder-row">
      <Group label="Row's own id">
        <FieldPick label="Row's own id" at={p.at("selfField")} fields={fields} />
      </Group>
      <Group label="Parent's id">
        <FieldPick label="Parent's id" at={p.at("parentField")} fields={fields} />
      </Group>
    </div>
  );
}

export function AggregateForm(props: FormProps) {
  const { p, fields } = props;
  const isHierarchical = fold(p.at("nodeType").text) === "hierarchical";
  return (
    <>
      <Group label="Group by">
        <FieldsPick label="Group by" at={p.at("groupings")} fields={fields} />
      </Group>
      <Group label="Compute">
        <List noun="aggregation" at={p.at("aggregations")} blank={{ action: "COUNT", name: "count_rows" }}>
          {(item) => <Aggregation item={item} fields={fields} />}
        </List>
      </Group>
      <More
        label="Pivot or hierarchy"
        inUse={isHierarchical || p.at("pivot_v2").exists || p.at("pivots").list.length > 0}
      >
        <Checkbox
          label="Keep every row, and total it with all rows below it"
          checked={isHierarchical}
          onChange={(checked) => p.at("nodeType").set(checked ? "HIERARCHICAL" : "STANDARD")}
        />
        {isHierarchical ? (
          <>
            <Hierarchy {...props} />
            <Group label="Percentage that the parent gets">
              <FieldsPick
                label="Percentage"
                fields={fields}
                at={p
                  .at("percentageField")
                  .writing((names) => p.at("percentageField").set(Array.isArray(names) ? names.at(-1) : undefined))}
              />
            </Group>
          </>
        ) : (
          <Pivot {...props} />
        )}
      </More>
    </>
  );
}

export function FlattenForm(props: FormProps) {
  const { p } = props;
  return (
    <>
      <Hierarchy {...props} />
      <div className="builder-row">
        <Group label="Path field">
          <NameText label="Path field" at={p.at("pathField")} />
        </Group>
        <Group label="Separator">
          <Text label="Separator" optional placeholder="\" at={p.at("delimiter")} />
        </Group>
        <Group label="List field">
          <NameText label="List field" placeholder="None" at={p.at("multiField")} />
        </Group>
      </div>
      <Flag label="Start with the row's own id" at={p.at("includeSelfId")} />
    </>
  );
}
