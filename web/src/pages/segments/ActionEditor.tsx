import { useSearchParams } from "react-router";
import { useObjects, useStatus, type Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Faults, NameField, ScheduleField } from "@/authoring/fields";
import { findObject, sameName } from "@/authoring/names";
import { asSettings, asText, asTexts, patch, type Settings } from "@/authoring/settings";
import { problemsAt, problemsOutside, useDraft, type Form } from "@/authoring/useDraft";
import { Button, Card, Checkbox, FormField, Notice, Select } from "@/ui";
import { ConditionEditor } from "./ConditionEditor";
import { blankClause, conditionOf, isFinished, printCondition, readCondition, type Condition } from "./conditions";
import { Deliveries } from "./Deliveries";
import { Destination, missingDestination } from "./Destination";
import { FieldPicker } from "./SentFields";
import { subjectsOf } from "./subjects";

export const back = { to: "/actions", label: "Actions" };

export const eventLabels: Record<string, string> = { insert: "added", update: "updated", delete: "removed" };

const allEvents = Object.keys(eventLabels);

export const eventsOf = (settings: Settings) =>
  asTexts(settings.events).length ? asTexts(settings.events) : allEvents;

export function useActionStatus() {
  const objects = useStatus().data?.objects;
  return (name: string) => objects?.find((status) => status.kind === "action" && sameName(status.name, name));
}

interface State {
  settings: Settings;
  where: Condition;
}

const form: Form<State> = {
  section: "actions",
  read: ({ settings }) => ({ settings, where: readCondition(asText(settings.where)) }),
  write: ({ settings, where }) => ({ settings: patch(settings, { where: printCondition(where) }) }),
  missing: ({ settings, where }) => {
    if (!settings.object) return "Pick an object first.";
    return isFinished(where) ? missingDestination(settings.to) : "Finish the condition, or remove it.";
  },
  suggestName: ({ settings }) => `on_${asText(settings.object).split(".").at(-1)?.toLowerCase() || "change"}`,
};

export function ActionEditor({ saved }: { saved: Definition | undefined }) {
  const first = useSearchParams()[0].get("object") ?? "";
  const draft = useDraft(form, saved, { settings: { object: first, to: { webhook: "" } } });
  const { settings, where } = draft.state;
  const { own } = draft.check;
  const change = (changes: Settings) => draft.edit({ where, settings: patch(settings, changes) });
  const setWhere = (where: Condition) => draft.edit({ settings, where });
  const { objects } = useObjects();
  const object = findObject(objects, asText(settings.object));
  const qualified = object && `${object.layer}.${object.object}`;
  const fields = object?.fields.filter(({ system }) => !system) ?? [];
  const events = eventsOf(settings);
  const pickEvent = (event: string, on: boolean) => {
    const picked = allEvents.filter((other) => (other === event ? on : events.includes(other)));
    change({ events: picked.length === allEvents.length ? [] : picked });
  };
  const status = useActionStatus()(draft.name);
  return (
    <EditorPage draft={draft} noun="action" back={back} status={status}>
      {draft.base && <Deliveries status={status} />}
      <Card title="When">
        <div className="editor-form">
          <NameField draft={draft} />
          <FormField label="Object">
            <Select
              value={qualified ?? asText(settings.object)}
              placeholder={settings.object ? undefined : "Pick an object…"}
              options={objects.map(({ layer, object, name }) => ({ value: `${layer}.${object}`, label: name }))}
              onChange={(object) => change({ object })}
            />
          </FormField>
        </div>
        <div className="row wrap" role="group" aria-label="Events">
          {allEvents.map((event) => (
            <Checkbox
              key={event}
              label={`A row is ${eventLabels[event]}`}
              checked={events.includes(event)}
              disabled={events.length === 1 && events.includes(event)}
              onChange={(on) => pickEvent(event, on)}
            />
          ))}
        </div>
        <div className="stack tight">
          <ConditionEditor
            object={qualified ?? ""}
            fields={fields}
            subjects={subjectsOf(fields)}
            condition={where}
            onChange={setWhere}
            problems={problemsAt(own, "where")}
            lead={<span className="criterion-lead">where</span>}
          />
          {where.kind === "clauses" && where.clauses.length === 0 && (
            <div>
              <Button small disabled={!object} onClick={() => setWhere(conditionOf(blankClause()))}>
                Filter rows
              </Button>
            </div>
          )}
        </div>
        {!draft.base && (
          <Checkbox
            label="Start by sending every row that is there now"
            checked={settings.backfill === true}
            onChange={(on) => change({ backfill: on || undefined })}
          />
        )}
        <Faults problems={problemsOutside(own, "fields", "to", "schedule", "timezone")} />
      </Card>
      <Card title="What">
        <p className="muted">Each event has the row’s key and these fields, or every field if none is picked.</p>
        <FieldPicker
          groups={[
            {
              title: object?.object ?? "",
              fields: fields.map(({ name }) => name).filter((name) => !object?.key.includes(name)),
            },
          ]}
          picked={asTexts(settings.fields)}
          onChange={(fields) => change({ fields })}
        />
        <Faults problems={problemsAt(own, "fields")} />
      </Card>
      <Card title="Where">
        <Destination
          name={draft.name}
          kinds={["webhook", "kafka"]}
          to={asSettings(settings.to)}
          onChange={(to) => change({ to })}
        />
        <div className="editor-form">
          <ScheduleField settings={settings} change={change} />
        </div>
        <Faults problems={["to", "schedule", "timezone"].flatMap((key) => problemsAt(own, key))} />
        {!draft.base && !settings.schedule && <Notice>Once it is saved, each such change is sent at once.</Notice>}
      </Card>
    </EditorPage>
  );
}
