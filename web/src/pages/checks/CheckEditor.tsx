import { useObjects, type Definition } from "@/api";
import { Editing, EditorPage } from "@/authoring/EditorPage";
import { Chips, Faults, NameField } from "@/authoring/fields";
import { findObject } from "@/authoring/names";
import { asSettings, asText, asTexts, numberOrText, patch, type Settings } from "@/authoring/settings";
import { problemsAt, useDraft, type Form } from "@/authoring/useDraft";
import { Formula } from "@/pages/segments/Formula";
import { Card, FormField, Input, Select } from "@/ui";

const back = { to: "/checks", label: "Checks" };

/** Each rule with its keys in the file. */
const rules = [
  { value: "expect", label: "A condition holds", keys: ["expect"] },
  { value: "not_null", label: "Fields have a value", keys: ["not_null"] },
  { value: "accepted_values", label: "A field has one of some values", keys: ["accepted_values"] },
  { value: "references", label: "A field refers to another object", keys: ["references"] },
  { value: "unique", label: "Fields are unique together", keys: ["unique"] },
  { value: "sql", label: "A query finds no row", keys: ["sql"] },
  { value: "size", label: "A change is not too large", keys: ["max_added", "max_removed"] },
  { value: "fresh", label: "New data keeps coming", keys: ["fresh"] },
];

const ruleKeys = rules.flatMap(({ keys }) => keys);
const keysOf = (rule: string) => rules.find(({ value }) => value === rule)?.keys ?? [];
const findsRows = (rule: string) => rule !== "size" && rule !== "fresh";

const onFail = [
  { value: "hold", label: "Hold the change" },
  { value: "warn", label: "Commit it, and warn" },
  { value: "reject", label: "Reject a stream’s offending rows" },
];

interface State {
  settings: Settings;
  rule: string;
}

const form: Form<State> = {
  section: "checks",
  read: ({ settings }) => ({
    settings,
    rule: rules.find(({ keys }) => keys.some((key) => key in settings))?.value ?? "expect",
  }),
  write: ({ settings }) => ({ settings }),
  missing: ({ settings, rule }) => {
    if (!settings.object) return "Pick an object first.";
    return keysOf(rule).some((key) => key in settings) ? undefined : "Say what must be true.";
  },
  suggestName: ({ settings }) => `check_${asText(settings.object).split(".").at(-1)?.toLowerCase() || "rows"}`,
};

export function CheckPage() {
  return (
    <Editing section="checks" back={back}>
      {(saved) => <CheckEditor saved={saved} />}
    </Editing>
  );
}

function CheckEditor({ saved }: { saved: Definition | undefined }) {
  const draft = useDraft(form, saved, { settings: {} });
  const { settings, rule } = draft.state;
  const change = (changes: Settings) => draft.edit({ rule, settings: patch(settings, changes) });
  const pickRule = (rule: string) => {
    const dropped = [...ruleKeys, ...(findsRows(rule) ? [] : ["tolerate"]), ...(rule === "fresh" ? ["on_fail"] : [])];
    draft.edit({ rule, settings: patch(settings, Object.fromEntries(dropped.map((key) => [key, undefined]))) });
  };
  const { objects } = useObjects();
  const object = findObject(objects, asText(settings.object));
  const fields = object?.fields.filter(({ system }) => !system) ?? [];
  const names = fields.map(({ name }) => name);
  const box = (key: string, label: string, hint: string) => (
    <FormField label={label} hint={hint}>
      <Input value={asText(settings[key])} onChange={(text) => change({ [key]: numberOrText(text) })} />
    </FormField>
  );
  const byField = asSettings(settings[rule]);
  const setFields = (picked: string[]) =>
    change({ [rule]: Object.fromEntries(picked.map((field) => [field, byField[field] ?? null])) });
  const setField = (field: string, value: unknown) => change({ [rule]: { ...byField, [field]: value } });
  return (
    <EditorPage draft={draft} noun="check" back={back} status={undefined} runs={false}>
      <Card title="What must be true">
        <div className="editor-form">
          <NameField draft={draft} />
          <FormField label="Object">
            <Select
              value={object ? `${object.layer}.${object.object}` : asText(settings.object)}
              placeholder={settings.object ? undefined : "Pick an object…"}
              options={objects.map(({ layer, object, name }) => ({ value: `${layer}.${object}`, label: name }))}
              onChange={(object) => change({ object })}
            />
          </FormField>
          <FormField label="Rule">
            <Select value={rule} options={rules} onChange={pickRule} />
          </FormField>
        </div>
        {(rule === "expect" || rule === "sql") && (
          <Formula
            key={rule}
            label={rule === "sql" ? "Query" : "Condition"}
            query={rule === "sql"}
            value={asText(settings[rule])}
            fields={fields}
            problems={problemsAt(draft.check.own, rule)}
            onChange={(text) => change({ [rule]: text })}
          />
        )}
        {(rule === "not_null" || rule === "unique") && (
          <Chips
            label="Fields"
            placeholder="Add a field…"
            values={asTexts(settings[rule])}
            options={names}
            onChange={(picked) => change({ [rule]: picked })}
          />
        )}
        {(rule === "accepted_values" || rule === "references") && (
          <>
            <Chips
              label="Fields"
              placeholder="Add a field…"
              values={Object.keys(byField)}
              options={names}
              onChange={setFields}
            />
            {Object.entries(byField).map(([field, value]) =>
              rule === "references" ? (
                <FormField key={field} label={`${field} refers to`}>
                  <Select
                    value={asText(value)}
                    placeholder="Pick an object…"
                    options={objects.map(({ name }) => name)}
                    onChange={(target) => setField(field, target)}
                  />
                </FormField>
              ) : (
                <FormField key={field} label={`Values of ${field}`}>
                  <Chips
                    label={`Values of ${field}`}
                    values={asTexts(value)}
                    onChange={(values) => setField(field, values)}
                  />
                </FormField>
              ),
            )}
          </>
        )}
        <div className="editor-form">
          {rule === "size" && box("max_added", "Most rows added", "A count, or a share such as 20%")}
          {rule === "size" && box("max_removed", "Most rows removed", "A count, or a share such as 20%")}
          {rule === "fresh" && box("fresh", "Late after", "Such as 24h. Nothing is stopped.")}
          {findsRows(rule) && box("tolerate", "Offending rows to tolerate", "A count, or a share such as 0.1%")}
          {rule !== "fresh" && (
            <FormField label="On failure">
              <Select
                value={asText(settings.on_fail) || "hold"}
                options={onFail}
                onChange={(on_fail) => change({ on_fail })}
              />
            </FormField>
          )}
        </div>
        <Faults problems={draft.check.own} />
      </Card>
    </EditorPage>
  );
}
