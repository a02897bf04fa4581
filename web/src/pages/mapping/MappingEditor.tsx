import { ArrowRightLeft, Check, Plus, Sparkles } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { useApi, useObjects, type Definition, type Field, type Schemas } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Faults, NameField } from "@/authoring/fields";
import { useModel, useStatusOf } from "@/authoring/model";
import { named, sameName } from "@/authoring/names";
import { asSettings, asText, patch, type Settings } from "@/authoring/settings";
import { plainForm, useDraft, type Form } from "@/authoring/useDraft";
import { plural } from "@/format";
import { Button, Card, Empty, ErrorNotice, FormField, Input, Loaded, Select } from "@/ui";
import { NewFieldDialog, NewObjectDialog } from "./dialogs";
import { FieldTable, keyFor } from "./FieldTable";
import { MappingSchedule } from "./schedule";

export const back = { to: "/mapping", label: "Mapping" };

const form: Form<Settings> = {
  section: "mappings",
  ...plainForm,
  missing: ({ from, to, fields }) =>
    !from || !to ? "Pick a source and a model object first." : fields ? undefined : "Map at least the key.",
  suggestName: ({ from, to }) =>
    [from, to]
      .map((name) =>
        asText(name)
          .replace(/[^\p{L}\p{N}]+/gu, "_")
          .toLowerCase(),
      )
      .filter(Boolean)
      .join("_to_") || "new_mapping",
};

const pairsOf = (suggested: Schemas["ModelSuggestedField"][]) =>
  Object.fromEntries(suggested.map(({ field, source }) => [field, source]));

export function MappingEditor({ saved }: { saved: Definition | undefined }) {
  const draft = useDraft(form, saved, { settings: { from: useSearchParams()[0].get("from") ?? "" } });
  const { state: settings, check } = draft;
  const change = (changes: Settings) => draft.edit((settings) => patch(settings, changes));
  const [adding, setAdding] = useState<Field | "object">();
  const statusOf = useStatusOf();
  const model = useModel();
  const { objects } = useObjects();

  const [from, to, fields] = [asText(settings.from), asText(settings.to), asSettings(settings.fields)];
  const sources = objects.filter(({ layer }) => layer === "lake");
  const source = objects.find(({ name }) => name === from) ?? named(sources, from);
  const target = named(model.objects, to);
  const suggesting = useApi(
    "GET /model/suggestions",
    { query: { from } },
    { enabled: source !== undefined, live: "definitions" },
  );
  const suggestions = suggesting.data?.suggestions ?? [];
  const suggestedFor = (object: string) => suggestions.find(({ to }) => sameName(to, object))?.fields ?? [];
  const suggested = suggestedFor(to);
  const unused = suggested.filter(({ field }) => !(keyFor(fields, field) in fields));
  const pickTarget = (to: string) => change({ to, fields: pairsOf(suggestedFor(to)), qualifiers: undefined });
  const isBuilt = source !== undefined && (statusOf(source.layer, source.name)?.version ?? 0) > 0;
  const referred = target?.fields?.flatMap(({ references }) => references ?? []).map((name) => `model.${name}`) ?? [];
  const inspecting = useApi(
    "POST /definitions/mappings/{name}/ids",
    { path: { name: check.input.path.name }, body: check.input.body },
    { enabled: check.passed && isBuilt, live: [source?.name ?? "", ...referred] },
  );
  const isMapped = ({ name }: Field) => Object.values(fields).some((value) => sameName(asText(value), name));

  const choose = (
    <Card>
      <Empty
        icon={ArrowRightLeft}
        title={source ? `What are the rows of ${source.name}?` : "Pick a source"}
        action={
          source && (
            <>
              {suggestions
                .filter(({ likely }) => likely)
                .slice(0, 3)
                .map(({ to, fields }) => (
                  <Button
                    key={to}
                    icon={Sparkles}
                    title={`${plural(fields?.length ?? 0, "field")} recognized`}
                    onClick={() => pickTarget(to)}
                  >
                    {to}
                  </Button>
                ))}
              <Button icon={Plus} onClick={() => setAdding("object")}>
                New custom object
              </Button>
            </>
          )
        }
      >
        {source
          ? "Pick a model object, and Tarn suggests how the fields fit. One source can be mapped to several objects, such as Individual and ContactPointEmail."
          : "A source is a stream or a transform."}
      </Empty>
    </Card>
  );

  return (
    <EditorPage draft={draft} noun="mapping" back={back} status={statusOf("model", to)}>
      <Card>
        <div className="editor-form">
          <FormField label="Source">
            <Select
              value={source?.name ?? from}
              placeholder={from ? undefined : "Pick a source…"}
              options={sources.map(({ name }) => name)}
              onChange={(from) => change({ from })}
            />
          </FormField>
          <FormField label="Model object">
            <Select
              value={target?.name ?? to}
              placeholder={to ? undefined : "Pick an object…"}
              disabled={suggestions.length === 0}
              options={suggestions.map(({ to, likely }) => ({
                value: to,
                label: likely && to !== target?.name ? `${to} (suggested)` : to,
              }))}
              onChange={pickTarget}
            />
          </FormField>
          <FormField label="Only rows where">
            <Input
              className="mono"
              placeholder="All rows"
              value={asText(settings.where)}
              onChange={(where) => change({ where })}
            />
          </FormField>
          <NameField draft={draft} />
          <MappingSchedule name={draft.base?.name} settings={settings} change={change} />
        </div>
        <ErrorNotice error={suggesting.error} />
        {inspecting.error && <p className="muted small">Its references were not checked: {inspecting.error.message}</p>}
        <Faults problems={check.own.filter(({ setting }) => (setting?.length ?? 0) < 2 || !target)} />
      </Card>
      <Loaded query={model.query}>
        {() =>
          !target ? (
            choose
          ) : (
            <div className="editor-split">
              <Card
                title={`Fields of ${target.name}`}
                flush
                actions={
                  unused.length > 0 && (
                    <Button small icon={Sparkles} onClick={() => change({ fields: { ...fields, ...pairsOf(unused) } })}>
                      Use {plural(unused.length, "suggestion")}
                    </Button>
                  )
                }
              >
                <FieldTable
                  source={source}
                  target={target}
                  settings={settings}
                  change={change}
                  suggested={suggested}
                  problems={check.own}
                  ids={(check.passed && !check.behind && inspecting.data?.ids) || []}
                />
              </Card>
              {source && (
                <Card title={`Fields of ${source.name}`} flush>
                  <ul className="mapping-sources">
                    {source.fields
                      .filter(({ system }) => !system)
                      .map((field) => (
                        <li key={field.name} className="row">
                          <span className="grow">
                            {field.name} <span className="muted small">{field.type}</span>
                          </span>
                          {isMapped(field) ? (
                            <Check role="img" aria-label="Mapped" />
                          ) : (
                            <Button
                              small
                              icon={Plus}
                              aria-label={`Add field for ${field.name}`}
                              title={`Give ${target.name} a new field for it`}
                              onClick={() => setAdding(field)}
                            >
                              Add field
                            </Button>
                          )}
                        </li>
                      ))}
                  </ul>
                </Card>
              )}
            </div>
          )
        }
      </Loaded>
      {adding === "object" && source && (
        <NewObjectDialog
          source={source}
          onClose={() => setAdding(undefined)}
          onAdded={(to, fields) => change({ to, fields, qualifiers: undefined })}
        />
      )}
      {typeof adding === "object" && target && (
        <NewFieldDialog
          target={target}
          source={adding}
          onClose={() => setAdding(undefined)}
          onAdded={(name) => change({ fields: { ...fields, [name]: adding.name } })}
        />
      )}
    </EditorPage>
  );
}
