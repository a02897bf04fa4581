import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { Input, Notice, Select } from "@/ui";
import { changed, Place } from "../model/json";
import { objectName } from "../model/kinds";
import { datasetOf, familyOf, findField, freeName, sameField, unqualified } from "../model/names";
import { isModelOutput, mappingsOf } from "../model/outputs";
import { inWords } from "../model/reports";
import { Checklist, Choice, FieldPick, FieldsPick, type FormProps, Group, More, Ordering, Text } from "./controls";
import type { Pickable } from "./Picker";
import { Suggestion } from "./Suggestion";

const layers = [
  { value: "lake", label: "Lake object" },
  { value: "model", label: "Model object" },
];
const writeModes = { OVERWRITE: "Replace: equal the result", MERGE: "Upsert: keep rows that leave" };
const categories = { "": "Other", profile: "Profile", engagement: "Engagement" };

export function OutputForm(props: FormProps) {
  const { node, p, settings, shape, report } = props;
  const isRecipe = node.kind.action === "save";
  const layer = isModelOutput(p) ? "model" : "lake";
  const written = report?.fields ?? [];
  const name = p.at("dataset").exists ? p.at("dataset").at("name") : p.at("name");

  function rename(object: string, chosenLayer: string) {
    const dataset = datasetOf(chosenLayer, object);
    if (p.at("dataset").exists) name.set(object, name.path);
    else p.assign({ ...dataset, name: object && dataset.name }, name.path);
  }

  return (
    <>
      <div className="builder-row">
        <Group label="Object name">
          <Input aria-label="Object name" value={objectName(p)} onChange={(object) => rename(object, layer)} />
        </Group>
        {!isRecipe && (
          <Group label="Layer">
            <Select
              aria-label="Layer"
              value={layer}
              options={layers}
              onChange={(chosen) => rename(objectName(p), chosen)}
            />
          </Group>
        )}
      </div>
      {layer === "model" && (
        <Group label="Qualifier" hint="Whose ids its key holds, such as CRM.">
          <Text
            label="Qualifier"
            optional
            at={shape.at("qualifier")}
            placeholder={shape.at("qualifier").at("field").text || settings.at("qualifier").text}
          />
        </Group>
      )}
      <Key {...props} />
      <Mappings {...props} />
      <More label="Write mode and category" inUse={shape.at("category").exists}>
        {settings.at("write").exists ? (
          <Choice
            label="Write mode"
            at={settings.at("write")}
            options={{ replace: writeModes.OVERWRITE, upsert: writeModes.MERGE }}
          />
        ) : (
          <Choice label="Write mode" at={p.at("writeMode")} options={writeModes} otherwise="OVERWRITE" />
        )}
        <div className="builder-row">
          <Group label="Category">
            <Choice
              label="Category"
              at={shape.at("category")}
              options={categories}
              onChange={(category) => shape.assign({ category: category || undefined, event_time: undefined })}
            />
          </Group>
          {shape.at("category").text === "engagement" && (
            <Group label="Event time">
              <FieldPick
                label="Event time"
                at={shape.at("event_time")}
                fields={written.filter(({ type }) => familyOf(type) === "time")}
              />
            </Group>
          )}
        </div>
      </More>
    </>
  );
}

/** Proposes the fields that are certain to tell the rows apart, and checks any other choice against the data. */
function Key({ node, p, fields, report, inspection, shape }: FormProps) {
  const [own, order] = [shape.at("key"), p.at("dedupOrder")];
  // The report is a moment behind, and must not bring back a key that was just removed.
  const [wasEdited, setEdited] = useState(false);
  const reported = wasEdited && !inspection.isCurrent ? undefined : (report?.key ?? undefined);
  const named = own.exists ? own.names : reported;
  const grain = order.list.length > 0 ? undefined : (report?.grain[0] ?? undefined);
  const holdsByGrain =
    named && report?.grain.some((key) => key?.every((part) => named.some((name) => sameField(name, part))));
  const faults = reported && report?.duplicates;
  const inputGrain = inspection.nodes.get(node.sources[0] ?? "")?.grain[0];
  const key = new Place(named ?? [], (names) => {
    setEdited(true);
    own.set(Array.isArray(names) && names.length > 0 ? (names.length === 1 ? names[0] : names) : undefined);
  });
  const isKnown = !!report?.fields.length;

  return (
    <Group label="Key">
      {!named && grain && (
        <p className="builder-proposal row top">
          <CircleCheck aria-hidden />
          <span>
            {grain.length > 0 ? (
              <>
                <strong>{grain.join(", ")}</strong> follows from the graph, so no two rows can share it.
              </>
            ) : (
              "The result is a single row, so it needs no key."
            )}
          </span>
        </p>
      )}
      {!named && !grain && isKnown && (
        <p className="muted small">
          {inputGrain?.length && order.list.length === 0
            ? `The rows are told apart by ${inWords(inputGrain)}. Write that too, or choose a key.`
            : "No field is certain to tell these rows apart. Choose a key, and it is checked against the data."}
        </p>
      )}
      {!named && grain && report?.narrowed && (
        <Suggestion onClick={() => key.set(report.narrowed ?? [])}>
          Use just {inWords(report.narrowed)}, which decides the rest
        </Suggestion>
      )}
      <FieldsPick
        label="Key"
        at={key}
        fields={report?.fields ?? []}
        placeholder={!named && grain ? "Or choose another key" : undefined}
      />
      {named && grain && faults && !holdsByGrain && (
        <Suggestion onClick={() => key.set(grain)}>Use {grain.join(", ")}, which cannot repeat</Suggestion>
      )}
      {named && faults === "" && (
        <p className="builder-proposal row top">
          <CircleCheck aria-hidden />
          No two rows {report?.isSampled && "of the sample "}share this key.
        </p>
      )}
      {faults && <Notice tone="danger">{faults}.</Notice>}
      {(faults || order.list.length > 0) && (
        <Group label="Of the rows with one key, keep the first by">
          <Ordering label="Keep the first by" at={order} fields={fields} />
        </Group>
      )}
    </Group>
  );
}

/** The first change lists the mappings that were only implied. */
function Mappings({ node, p, fields }: FormProps) {
  const at = p.at("fieldsMappings", "fieldMappings");
  const mappings = new Place(mappingsOf(p, fields), at.set, at.path);
  const sourceOf = (item: Place) => item.at("sourceField").text;
  const lost = [...new Set(mappings.items.map(sourceOf))]
    .filter((name) => !findField(fields, name))
    .map((name) => ({ name }));
  const all: Pickable[] = [...fields, ...lost];
  const itemsOf = (field: Pickable) => mappings.items.filter((item) => findField(all, sourceOf(item)) === field);
  const targets = mappings.items.map((item) => item.at("targetField").text);

  function check(checked: Pickable[]) {
    if (node.kind.action === "save" && at.list.length === 0) return p.at("fields").set(checked.map(({ name }) => name));
    const kept = mappings.items.filter((item) => checked.some((field) => field === findField(all, sourceOf(item))));
    const added = checked
      .filter((field) => itemsOf(field).length === 0)
      .map(({ name }) => ({ sourceField: name, targetField: freeName(unqualified(name), targets) }));
    at.set([...kept.map((item) => item.value ?? null), ...added]);
  }

  function dropPrefixes() {
    const taken = targets.filter((name) => !name.includes("."));
    at.set(
      mappings.items.map((item) => {
        const name = item.at("targetField").text;
        if (!name.includes(".")) return item.value ?? null;
        const plain = taken.some((other) => sameField(other, unqualified(name)))
          ? freeName(name.replaceAll(".", "_"), taken)
          : unqualified(name);
        taken.push(plain);
        return changed(item.value ?? {}, (place) => place.at("targetField").set(plain));
      }),
    );
  }

  const canRename = node.kind.action !== "save" || at.list.length > 0;
  return (
    <Group label="Fields to write">
      {canRename && targets.some((name) => name.includes(".")) && (
        <Suggestion onClick={dropPrefixes}>Take the prefixes off the names</Suggestion>
      )}
      <Checklist
        label="Fields to write"
        fields={all}
        isChecked={(field) => itemsOf(field).length > 0}
        onChange={check}
        beside={(field) =>
          canRename &&
          itemsOf(field).map((item, i) => <Text key={i} label={`Write ${field.name} as`} at={item.at("targetField")} />)
        }
      />
    </Group>
  );
}
