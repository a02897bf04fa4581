import { useSearchParams } from "react-router";
import { useDefinitions, useObjects, type Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Faults, NameField, ScheduleField } from "@/authoring/fields";
import { filledFields, useModel, useRelatives, useStatusOf, type Relative } from "@/authoring/model";
import { named, sameName } from "@/authoring/names";
import { asSettings, asText, asTexts, isSettings, patch, type Settings } from "@/authoring/settings";
import { plainForm, problemsAt, problemsOutside, useDraft, type Form } from "@/authoring/useDraft";
import { formatCount, plural } from "@/format";
import { Card, Checkbox, classes, DataTable, ErrorNotice, FormField, Input, Notice, RunButton, Select } from "@/ui";
import { useLivePreview } from "./LiveCount";

export const back = { to: "/activations", label: "Activations" };

const form: Form<Settings> = {
  section: "activations",
  ...plainForm,
  missing: ({ segment, to }) => {
    if (!segment) return "Pick a segment first.";
    return asSettings(to).files || asSettings(to).webhook ? undefined : "Say where to send it.";
  },
  suggestName: ({ segment }) => `send_${asText(segment) || "segment"}`,
};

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

  const segmentStatus = statusOf("segment", segment);
  const built = (segmentStatus?.version ?? 0) > 0;
  const { count, sample, error, busy } = useLivePreview(check, built, { limit: 8 });
  const left = count === undefined || busy ? 0 : (segmentStatus?.rows ?? 0) - count;
  const status = statusOf("activation", draft.name);
  return (
    <EditorPage draft={draft} noun="activation" back={back} status={status}>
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
                <FormField label="With consent for">
                  <Input
                    placeholder="No consent needed"
                    value={asText(point.consent)}
                    onChange={(consent) => change({ contact_point: patch(point, { consent }) })}
                  />
                </FormField>
              )}
            </div>
            <Faults problems={problemsOutside(check.own, "fields", "to", "publish", "schedule", "timezone")} />
          </Card>
          <Card title="What">
            <FieldPicker groups={groups} picked={asTexts(settings.fields)} onChange={(fields) => change({ fields })} />
            <Faults problems={problemsAt(check.own, "fields")} />
          </Card>
          {sample && (
            <Card title="Some of the rows" flush>
              <DataTable label="Some rows" page={sample} empty="Nobody would be sent now." />
            </Card>
          )}
          <Card title="Where">
            <Destination name={draft.name} to={asSettings(settings.to)} onChange={(to) => change({ to })} />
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
                {plural(left, "member has", "members have")} no usable address, and will not be sent.
              </p>
            )}
            {segmentStatus && !built && (
              <Notice action={<RunButton small names={[segment]} />}>{segment} has not been built yet.</Notice>
            )}
            {!!status?.backlog && (
              <Notice tone="warn">{plural(status.backlog, "change waits", "changes wait")} to be sent.</Notice>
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

interface FieldPickerProps {
  groups: { title: string; fields: string[] }[];
  picked: string[];
  onChange: (fields: string[]) => void;
}

function FieldPicker({ groups, picked, onChange }: FieldPickerProps) {
  const others = picked.filter((name) => !groups.some(({ fields }) => fields.some((field) => sameName(field, name))));
  return (
    <>
      <p className="muted">
        Each row has the member’s Id and whether it was added, updated or removed, and these fields.
      </p>
      {[...groups, { title: "Other fields", fields: others }].map(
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
                    onChange={(on) =>
                      onChange(on ? [...picked, field] : picked.filter((name) => !sameName(name, field)))
                    }
                  />
                ))}
              </div>
            </div>
          ),
      )}
    </>
  );
}

const formats = [
  { value: "csv", label: "CSV" },
  { value: "jsonl", label: "JSON Lines" },
  { value: "parquet", label: "Parquet" },
];

function Destination({ name, to, onChange }: { name: string; to: Settings; onChange: (to: Settings) => void }) {
  const isWebhook = "webhook" in to;
  return (
    <div className="editor-form">
      <FormField label="Send to">
        <Select
          value={isWebhook ? "A webhook" : "Files"}
          options={["Files", "A webhook"]}
          onChange={(kind) => onChange(kind === "Files" ? { files: `out/${name}`, format: "csv" } : { webhook: "" })}
        />
      </FormField>
      {isWebhook ? (
        <>
          <FormField label="Address" hint="It may hold ${NAME}, for a token.">
            <Input
              placeholder="https://"
              value={asText(to.webhook)}
              onChange={(webhook) => onChange({ ...to, webhook })}
            />
          </FormField>
          <FormField
            label="Signing secret’s variable"
            hint="Its name in the server’s environment. Never the secret itself."
          >
            <Input
              placeholder="None"
              value={asText(to.secret).replace(/^\$\{(.*)\}$/, "$1")}
              onChange={(variable) => onChange(patch(to, { secret: variable && `\${${variable}}` }))}
            />
          </FormField>
        </>
      ) : (
        <>
          <FormField label="Folder in the project">
            <Input value={asText(to.files)} onChange={(files) => onChange({ ...to, files })} />
          </FormField>
          <FormField label="Format">
            <Select
              value={asText(to.format) || "csv"}
              options={formats}
              onChange={(format) => onChange({ ...to, format })}
            />
          </FormField>
        </>
      )}
    </div>
  );
}
