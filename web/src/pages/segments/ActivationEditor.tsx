import { useSearchParams } from "react-router";
import { useDefinitions, useObjects, type Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Faults, NameField, ScheduleField } from "@/authoring/fields";
import { filledFields, useModel, useRelatives, useStatusOf, type Relative } from "@/authoring/model";
import { named, sameName } from "@/authoring/names";
import { asSettings, asText, asTexts, isSettings, patch, type Settings } from "@/authoring/settings";
import { plainForm, problemsAt, problemsOutside, useDraft, type Form } from "@/authoring/useDraft";
import { formatCount, plural } from "@/format";
import { Card, classes, DataTable, ErrorNotice, FormField, Notice, RunButton, Select } from "@/ui";
import { ConsentField } from "./ConsentField";
import { Deliveries } from "./Deliveries";
import { allKinds, Destination, missingDestination } from "./Destination";
import { useLivePreview } from "./LiveCount";
import { computedOf, ComputedFields, FieldPicker } from "./SentFields";

export const back = { to: "/activations", label: "Activations" };

const form: Form<Settings> = {
  section: "activations",
  ...plainForm,
  missing: ({ segment, fields, to }) => {
    if (!segment) return "Pick a segment first.";
    const unfinished = asTexts(fields)
      .map(computedOf)
      .some((field) => field && (field.formula.trim() === "" || field.name === ""));
    return unfinished ? "Give each computed field a formula and a name." : missingDestination(to);
  },
  suggestName: ({ segment }) => `send_${asText(segment) || "segment"}`,
};

const sentName = (field: string) => computedOf(field)?.name ?? field.slice(field.lastIndexOf(".") + 1);

/** The key follows its field when that is renamed, and is dropped with it. */
function withFields(settings: Settings, fields: string[]): Settings {
  const before = asTexts(settings.fields);
  const isKey = (field: string) => sameName(sentName(field), asText(settings.key));
  const at = settings.key ? before.findIndex(isKey) : -1;
  if (at < 0) return { fields };
  if (fields.length === before.length) return { fields, key: sentName(fields[at] ?? "") || settings.key };
  return { fields, key: fields.some(isKey) ? settings.key : "" };
}

export function ActivationEditor({ saved }: { saved: Definition | undefined }) {
  const segments = useDefinitions("segments").definitions;
  const first = useSearchParams()[0].get("segment") ?? segments[0]?.name ?? "";
  const draft = useDraft(form, saved, {
    settings: { segment: first, to: { files: `out/${first || "audience"}`, format: "csv" } },
  });
  const { state: settings, check } = draft;
  const change = (changes: Settings) => draft.edit(patch(settings, changes));
  const statusOf = useStatusOf();
  const model = useModel().objects;

  const segment = asText(settings.segment);
  const members = useObjects().objects.find(({ layer, object }) => layer === "segment" && sameName(object, segment));
  const of = members?.fields[0]?.references ?? "";
  const relatives = useRelatives(of);
  const isPoint = ({ layer, name }: Relative) => layer === "model" && named(model, name)?.contact_point;
  const point = isSettings(settings.contact_point) ? settings.contact_point : { object: settings.contact_point };
  const own = [...filledFields(named(model, of)), ...(members?.fields ?? []).filter(({ system }) => !system)]
    .map(({ name }) => name)
    .filter((name) => name !== "Id");
  const groups = [
    { title: of, fields: own },
    ...relatives
      .filter(
        (relative) =>
          relative.layer === "insight" || isPoint(relative) || (relative.layer === "model" && relative.single),
      )
      .map((relative) => ({
        title: relative.name,
        fields: (relative.fields ?? [])
          .filter(({ name, rollup, references }) =>
            relative.layer === "insight" ? rollup : name !== "Id" && !references,
          )
          .map(({ name }) => `${relative.name}.${name}`),
      })),
  ];

  const fields = asTexts(settings.fields);
  const setFields = (fields: string[]) => change(withFields(settings, fields));
  const key = asText(settings.key);

  const segmentStatus = statusOf("segment", segment);
  const built = (segmentStatus?.version ?? 0) > 0;
  const { count, sample, error, busy } = useLivePreview(check, built, { limit: 8 });
  const left = count === undefined || busy ? 0 : (segmentStatus?.rows ?? 0) - count;
  const status = statusOf("activation", draft.name);
  return (
    <EditorPage draft={draft} noun="activation" back={back} status={status}>
      {draft.base && <Deliveries status={status} />}
      <div className="editor-split">
        <div className="stack">
          <Card title="Who">
            <div className="editor-form">
              <NameField draft={draft} />
              <FormField label="Segment">
                <Select
                  value={segment}
                  placeholder={segment ? undefined : "Pick a segment…"}
                  options={segments.map(({ name }) => name)}
                  onChange={(segment) => change({ segment })}
                />
              </FormField>
              <FormField label="Reach them by">
                <Select
                  value={asText(point.object)}
                  placeholder="No address needed"
                  options={relatives.filter(isPoint).map(({ name }) => name)}
                  onChange={(object) => change({ contact_point: object && patch(point, { object }) })}
                />
              </FormField>
              {!!point.object && (
                <ConsentField
                  value={asText(point.consent)}
                  onChange={(consent) => change({ contact_point: patch(point, { consent }) })}
                />
              )}
            </div>
            <Faults problems={problemsOutside(check.own, "fields", "key", "to", "publish", "schedule", "timezone")} />
          </Card>
          <Card title="What">
            <p className="muted">
              Each row has {key || "the member’s Id"} and whether it was added, updated or removed, and these fields.
            </p>
            <FieldPicker groups={groups} picked={fields} onChange={setFields} />
            <ComputedFields picked={fields} onChange={setFields} />
            <FormField
              label="The destination knows people by"
              hint={key && "It gets one row for each value, and is told to drop a value that no member has any more."}
            >
              <Select
                value={key}
                placeholder="The member’s Id"
                options={[...new Set(fields.map(sentName).filter(Boolean))]}
                onChange={(key) => change({ key })}
              />
            </FormField>
            <Faults problems={["fields", "key"].flatMap((setting) => problemsAt(check.own, setting))} />
          </Card>
          {sample && (
            <Card title="Some of the rows" flush>
              <DataTable label="Some rows" page={sample} empty="Nobody would be sent now." />
            </Card>
          )}
          <Card title="Where">
            <Destination
              name={draft.name}
              kinds={allKinds}
              to={asSettings(settings.to)}
              onChange={(to) => change({ to })}
            />
            <div className="editor-form">
              <FormField label="Each time, send">
                <Select
                  value={settings.publish === "full" ? "full" : ""}
                  placeholder="Only what changed"
                  options={[{ value: "full", label: "The whole audience" }]}
                  onChange={(publish) => change({ publish })}
                />
              </FormField>
              <ScheduleField settings={settings} change={change} />
            </div>
            <Faults problems={["to", "publish", "schedule", "timezone"].flatMap((key) => problemsAt(check.own, key))} />
          </Card>
        </div>
        <div className="count-panel stack">
          <Card title="Audience">
            <output
              className={classes("count-value num", busy && "muted")}
              aria-label="Audience now"
              data-loading={busy || undefined}
            >
              {count === undefined ? "–" : formatCount(count)}
            </output>
            {draft.missing && <p className="muted">{draft.missing}</p>}
            {left > 0 && (
              <p className="muted">
                {plural(left, "member has", "members have")} no usable address
                {key ? `, or no ${key} of their own.` : ", and will not be sent."}
              </p>
            )}
            {segmentStatus && !built && (
              <Notice action={<RunButton small names={[segment]} />}>{segment} has not been built yet.</Notice>
            )}
            <ErrorNotice error={error} />
            {!draft.base && !settings.schedule && (
              <Notice>Saving starts to send them. To wait, set Runs to “Only when asked”.</Notice>
            )}
          </Card>
        </div>
      </div>
    </EditorPage>
  );
}
