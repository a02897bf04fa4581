import { Eye } from "lucide-react";
import { useState } from "react";
import { Link, useLocation, useSearchParams } from "react-router";
import { toJSON, useApi, useObjects, useStatus, type Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Chips, Faults, NameField, ScheduleField } from "@/authoring/fields";
import { sqlObject } from "@/authoring/names";
import { asText, asTexts, isSettings, patch, type Settings } from "@/authoring/settings";
import { problemsOutside, useDraft, type Content, type Form } from "@/authoring/useDraft";
import { plural } from "@/format";
import { exploreLink } from "@/links";
import { Button, FormField, Input, Select } from "@/ui";
import { pageRows, Results } from "./Results";
import { Workbench } from "./Workbench";

export const back = { to: "/sql", label: "SQL" };

const nouns = { transforms: "transform", insights: "insight" };

const sqlOf = ({ settings, text }: Content) => ("sql_file" in settings ? (text ?? "") : asText(settings.sql));

const formOf = (section: keyof typeof nouns): Form<Content> => ({
  section,
  read: (content) => content,
  write: (content) => content,
  missing: (content) => (sqlOf(content).trim() === "" ? "Write its query first." : undefined),
  suggestName: () => `new_${nouns[section]}`,
});

/** Edits a SQL transform or an insight, where its SQL is kept: in the definition, or in a file. */
export function DefinitionEditor({ section, saved }: { section: keyof typeof nouns; saved: Definition | undefined }) {
  const brought = useLocation().state as { sql?: string } | null;
  const type = useSearchParams()[0].get("type") ?? "";
  const draft = useDraft(formOf(section), saved, { settings: patch({ sql: brought?.sql ?? "" }, { type }) });
  const { state, base, check, name } = draft;
  const { settings } = state;
  const sql = sqlOf(state);
  const change = (changes: Settings) => draft.edit({ ...state, settings: patch(settings, changes) });
  const setSQL = (sql: string) =>
    draft.edit("sql_file" in settings ? { ...state, text: sql } : { ...state, settings: { ...settings, sql } });

  const noun = nouns[section];
  const status = useStatus().data?.objects?.find((object) => object.kind === noun && object.name === base?.name);
  const { objects } = useObjects();
  const written = objects.find(({ writer }) => writer.kind === noun && writer.name === base?.name);
  const [asked, setAsked] = useState<Content>();
  // Beside a saved definition's state, the preview is of that definition and of the rows as they are now.
  if (asked && base && !draft.dirty && toJSON(asked) !== toJSON(state)) setAsked(state);
  const askedSQL = asked ? sqlOf(asked).toLowerCase() : "";
  const read = objects.filter(({ object }) => askedSQL.includes(object.toLowerCase())).map((object) => object.name);
  const preview = useApi(
    "POST /definitions/{section}/{name}/preview",
    { path: { section, name: base?.name ?? check.input.path.name }, query: { limit: pageRows }, body: asked ?? state },
    { enabled: asked !== undefined, live: read },
  );
  const canPreview = sql.trim() !== "" && check.input.path.name !== undefined;
  const showPreview = () => {
    if (toJSON(asked) === toJSON(state)) void preview.refetch();
    else if (canPreview) setAsked(state);
  };

  const inSQL = check.behind
    ? []
    : check.own.filter(({ setting }) => setting?.[0] === "sql" || setting?.[0] === "sql_file");
  const panel = (
    <>
      <NameField draft={draft} />
      {section === "transforms" && (
        <TransformFields
          name={name}
          settings={settings}
          change={change}
          columns={(preview.data?.fields ?? written?.fields ?? [])
            .filter((field) => !field.system)
            .map((field) => field.name)}
        />
      )}
      <FormField label="Refresh">
        <Select
          value={asText(settings.refresh)}
          placeholder="Whichever is cheaper"
          options={[
            { value: "incremental", label: "Only incrementally" },
            { value: "full", label: "Always in full" },
          ]}
          onChange={(refresh) => change({ refresh })}
        />
      </FormField>
      <ScheduleField settings={settings} change={change} />
      <Faults problems={problemsOutside(check.own, "sql", "sql_file")} />
      {section === "insights" && (
        <p className="muted small">
          What it groups by are its dimensions. Group by a member’s id and its qualifier to use it in segments.
        </p>
      )}
      {written && status && status.version > 0 && (
        <p className="muted small">
          Writes <Link to={exploreLink(written.name)}>{written.name}</Link>: {plural(status.rows, "row")}, by{" "}
          {written.key.join(", ") || "no key"}.
        </p>
      )}
    </>
  );
  const isBuilt = written && !draft.dirty && (status?.version ?? 0) > 0;
  return (
    <EditorPage
      draft={draft}
      noun={noun}
      back={back}
      status={status}
      fill
      actions={
        <Button icon={Eye} title="Ctrl+Enter" busy={preview.isLoading} disabled={!canPreview} onClick={showPreview}>
          Preview
        </Button>
      }
    >
      <Workbench sql={sql} onChange={setSQL} onSubmit={showPreview} problems={inSQL} panel={panel}>
        <Results
          query={preview}
          follows
          download={isBuilt ? { sql: `SELECT * FROM ${sqlObject(written.name)}`, name } : undefined}
          hint="Press Ctrl+Enter to preview its rows. A preview writes nothing."
        >
          {(page) => (
            <p className="pager row muted">
              {page.more ? "The first " : ""}
              {plural(page.rows?.length ?? 0, "row")}
              {toJSON(asked) !== toJSON(state) && ", from before your last edit"}
            </p>
          )}
        </Results>
      </Workbench>
    </EditorPage>
  );
}

interface TransformFieldsProps {
  name: string;
  settings: Settings;
  change: (changes: Settings) => void;
  columns: string[];
}

function TransformFields({ name, settings, change, columns }: TransformFieldsProps) {
  const streaming = settings.type === "streaming";
  return (
    <>
      <FormField
        label="Type"
        hint={streaming && 'In this dialect "x" is text, and a value that does not convert is null.'}
      >
        <Select
          value={streaming ? "streaming" : ""}
          placeholder="Batch SQL"
          options={[{ value: "streaming", label: "Streaming SQL" }]}
          onChange={(type) => change({ type })}
        />
      </FormField>
      <FormField label="Writes to">
        <Input placeholder={name} value={asText(settings.target)} onChange={(target) => change({ target })} />
      </FormField>
      <FormField label="Key" hint="Leave it empty if it follows from the query.">
        <Chips
          label="Key"
          values={asTexts(settings.key)}
          suggestions={columns}
          placeholder="Add a column…"
          onChange={(key) => change({ key: key.length === 1 ? key[0] : key })}
        />
      </FormField>
      <FormField label="Qualifier">
        <Input
          placeholder={isSettings(settings.qualifier) ? `From ${asText(settings.qualifier.field)}` : "None"}
          value={isSettings(settings.qualifier) ? "" : asText(settings.qualifier)}
          onChange={(qualifier) => change({ qualifier })}
        />
      </FormField>
      <FormField label="Rows that leave the result">
        <Select
          value={settings.write === "upsert" ? "upsert" : ""}
          placeholder="Are deleted"
          options={[{ value: "upsert", label: "Are kept" }]}
          onChange={(write) => change({ write })}
        />
      </FormField>
    </>
  );
}
