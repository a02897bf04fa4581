import { ArrowUp, Plus, Trash2, X } from "lucide-react";
import { useDefinitions } from "@/api";
import { Chips, Faults, NameField, ScheduleField } from "@/authoring/fields";
import { filledFields, useModel } from "@/authoring/model";
import { freeName, named, sameName } from "@/authoring/names";
import {
  asList,
  asSettings,
  asText,
  asTexts,
  isSettings,
  numberOrText,
  patch,
  renameKey,
  type Settings,
} from "@/authoring/settings";
import { problemsAt, problemsOutside, type Draft, type PlacedProblem } from "@/authoring/useDraft";
import { Button, Card, FormField, IconButton, Input, Select } from "@/ui";

const contactObjects = ["ContactPointEmail", "ContactPointPhone", "ContactPointAddress", "PartyIdentification"];

const methods = [
  { value: "case_sensitive", label: "Case-sensitive: the same characters" },
  { value: "exact", label: "Exact: differs at most in case" },
  { value: "normalized", label: "Normalized: equal once tidied" },
  { value: "fuzzy", label: "Fuzzy: a typo or a nickname apart" },
];

export function RulesEditor({ draft }: { draft: Draft<Settings> }) {
  const { state: settings, check } = draft;
  const change = (changes: Settings) => draft.edit(patch(settings, changes));
  const model = useModel().objects;
  const mappings = useDefinitions("mappings").definitions.map((mapping) => asSettings(mapping.settings));
  const rules = asList(settings.match).map(asSettings);
  const readsAccount = rules.some(({ all, probabilistic }) =>
    [...Object.keys(asSettings(all)), ...asTexts(probabilistic)].some((field) => /^Account\./i.test(field)),
  );
  const of = asText(settings.of) || (readsAccount ? "Account" : "Individual");
  const fieldsOf = (object: string) =>
    filledFields(named(model, object))
      .map(({ name }) => name)
      .filter((name) => name !== "Id" && name !== "PartyId");
  const fields = [
    ...fieldsOf(of),
    ...contactObjects.flatMap((object) => fieldsOf(object).map((name) => `${object}.${name}`)),
  ];
  const setRules = (match: Settings[]) => change({ match });
  const addRule = (name: string, rule: Settings) =>
    setRules([
      ...rules,
      {
        name: freeName(
          name,
          rules.map(({ name }) => ({ name: asText(name) })),
        ),
        ...rule,
      },
    ]);
  return (
    <div className="editor-split">
      <div className="stack">
        <Card title="Match rules" actions={<span className="muted">Any one rule links two records.</span>}>
          {rules.length === 0 && (
            <p className="muted">
              Add a rule that says when two records are the same {of === "Account" ? "company" : "person"}.
            </p>
          )}
          {rules.map((rule, i) => (
            <Rule
              key={i}
              rule={rule}
              number={i + 1}
              fields={fields}
              problems={problemsAt(check.own, "match", String(i))}
              onChange={(changed) => setRules(rules.with(i, changed))}
              onRemove={() => setRules(rules.toSpliced(i, 1))}
              onRaise={i > 0 ? () => setRules(rules.toSpliced(i, 1).toSpliced(i - 1, 0, rule)) : undefined}
            />
          ))}
          <div className="row">
            <Button icon={Plus} onClick={() => addRule(`rule ${rules.length + 1}`, { all: {} })}>
              Add rule
            </Button>
            <Button
              icon={Plus}
              title="Tarn learns from the data how much each field counts"
              onClick={() => addRule("learned", { probabilistic: [] })}
            >
              Add learned rule
            </Button>
          </div>
        </Card>
        <Card title="Which value a profile takes">
          <Reconcile
            fields={fieldsOf(of)}
            rules={asSettings(settings.reconcile)}
            onChange={(reconcile) => change({ reconcile })}
            sources={[
              ...new Set(mappings.filter(({ to }) => sameName(asText(to), of)).map(({ from }) => asText(from))),
            ]}
          />
          <Faults problems={problemsAt(check.own, "reconcile")} />
        </Card>
      </div>
      <div className="stack">
        <Card title="Settings">
          <NameField draft={draft} />
          <FormField label="Records of">
            <Select value={of} options={["Individual", "Account"]} onChange={(of) => change({ of })} />
          </FormField>
          <FormField label="Suffix" hint={`It writes Unified${of}${asText(settings.suffix)}.`}>
            <Input placeholder="None" value={asText(settings.suffix)} onChange={(suffix) => change({ suffix })} />
          </FormField>
          <ScheduleField settings={settings} change={change} />
          <Faults
            problems={problemsOutside(check.own, "match", "reconcile", "ignore", "one_per_profile", "max_per_value")}
          />
        </Card>
        <Card title="Guards against over-merging">
          <FormField label="Values that never match" hint="Beside blanks, N/A and the like.">
            <Chips
              label="Values that never match"
              values={asTexts(settings.ignore)}
              onChange={(ignore) => change({ ignore })}
            />
          </FormField>
          <FormField label="One value per profile" hint="Records that differ here are kept apart.">
            <Chips
              label="One value per profile"
              options={fields}
              values={asTexts(settings.one_per_profile)}
              onChange={(one_per_profile) => change({ one_per_profile })}
            />
          </FormField>
          <FormField label="Most records per value" hint="A value that more records share links none.">
            <Input
              inputMode="numeric"
              placeholder="100"
              value={asText(settings.max_per_value)}
              onChange={(most) => change({ max_per_value: numberOrText(most) })}
            />
          </FormField>
          <Faults
            problems={["ignore", "one_per_profile", "max_per_value"].flatMap((key) => problemsAt(check.own, key))}
          />
        </Card>
      </div>
    </div>
  );
}

interface RuleProps {
  rule: Settings;
  number: number;
  fields: string[];
  problems: PlacedProblem[];
  onChange: (rule: Settings) => void;
  onRemove: () => void;
  onRaise?: () => void;
}

function Rule({ rule, number, fields, problems, onChange, onRemove, onRaise }: RuleProps) {
  const learned = "probabilistic" in rule;
  const all = asSettings(rule.all);
  const setAll = (all: Settings) => onChange({ ...rule, all });
  const unused = fields.filter((field) => !Object.keys(all).some((key) => sameName(key, field)));
  return (
    <div className="identity-rule stack" role="group" aria-label={`Rule ${number}`}>
      <div className="row wrap">
        <Input
          className="identity-field"
          aria-label="Rule name"
          placeholder={`rule ${number}`}
          value={asText(rule.name)}
          onChange={(name) => onChange(patch(rule, { name }))}
        />
        <span className="identity-about muted">
          {learned ? "weighs these fields against each other" : "links records that agree in all of these"}
        </span>
        {onRaise && <IconButton label="Try this rule earlier" icon={ArrowUp} onClick={onRaise} />}
        <IconButton label="Remove rule" icon={Trash2} onClick={onRemove} />
      </div>
      {learned ? (
        <>
          <Chips
            label="Add a field"
            placeholder="Add a field…"
            options={fields}
            values={asTexts(rule.probabilistic)}
            onChange={(probabilistic) => onChange({ ...rule, probabilistic })}
          />
          <FormField className="identity-field" label="Probability at which it links">
            <Input
              inputMode="decimal"
              placeholder="Learned from the data"
              value={asText(rule.threshold)}
              onChange={(threshold) => onChange(patch(rule, { threshold: numberOrText(threshold) }))}
            />
          </FormField>
        </>
      ) : (
        <>
          {Object.entries(all).map(([field, method], i) => (
            <div key={i} className="row wrap">
              <Select
                className="identity-field"
                aria-label="Field"
                value={field}
                options={unused}
                onChange={(other) => setAll(renameKey(all, field, other))}
              />
              <Select
                className="identity-field"
                aria-label={`How ${field} is compared`}
                value={asText(isSettings(method) ? method.method : method)}
                options={methods}
                onChange={(other) =>
                  setAll({ ...all, [field]: isSettings(method) ? { ...method, method: other } : other })
                }
              />
              <IconButton
                label={`Remove ${field}`}
                icon={X}
                onClick={() => setAll(patch(all, { [field]: undefined }))}
              />
              <Only values={asSettings(asSettings(method).only)} />
            </div>
          ))}
          <Select
            className="identity-field muted"
            aria-label="Add a field"
            value=""
            placeholder="Add a field…"
            options={unused}
            onChange={(field) => setAll({ ...all, [field]: "normalized" })}
          />
        </>
      )}
      <Faults problems={problems} />
    </div>
  );
}

/** The rows that a field is kept to, which are set in the file. */
function Only({ values }: { values: Settings }) {
  const conditions = Object.entries(values).map(([field, value]) => `${field} is ${asTexts(value).join(" or ")}`);
  return conditions.length > 0 && <span className="muted breaks">Only where {conditions.join(" and ")}</span>;
}

const policies = [
  { value: "last_updated", label: "The latest" },
  { value: "most_frequent", label: "The most frequent" },
  { value: "source_priority", label: "By order of sources" },
];

function Reconcile({
  fields,
  sources,
  rules,
  onChange,
}: {
  fields: string[];
  sources: string[];
  rules: Settings;
  onChange: (rules: Settings) => void;
}) {
  const written = Object.keys(rules);
  const keys = new Set([
    ...["default", ...fields].map((field) => written.find((key) => sameName(key, field)) ?? field),
    ...written,
  ]);
  return [...keys].map((key, i) => {
    const rule = rules[key];
    const set = (value: unknown) => onChange(patch(rules, { [key]: value }));
    const label = i === 0 ? "Any field" : key;
    return (
      <div key={key} className="row top wrap">
        <span className="identity-label">{i === 0 ? <strong>{label}</strong> : label}</span>
        <Select
          className="auto"
          aria-label={`Value of ${label}`}
          value={isSettings(rule) ? "source_priority" : asText(rule) || (i === 0 ? "last_updated" : "")}
          placeholder={i === 0 ? undefined : "As for any field"}
          options={policies}
          onChange={(policy) => set(policy === "source_priority" ? { source_priority: sources } : policy)}
        />
        {isSettings(rule) && (
          <Chips
            ordered
            label={`Add a source for ${label}`}
            options={sources}
            values={asTexts(rule.source_priority)}
            onChange={(source_priority) => set({ source_priority })}
          />
        )}
      </div>
    );
  });
}
