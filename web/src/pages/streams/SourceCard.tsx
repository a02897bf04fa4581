import { useMutation } from "@tanstack/react-query";
import { Copy, Plug } from "lucide-react";
import { useState } from "react";
import { api, toJSON } from "@/api";
import { NameField } from "@/authoring/fields";
import { asSettings, asText, asTexts, patch, type Settings } from "@/authoring/settings";
import type { Draft } from "@/authoring/useDraft";
import { Button, Card, ErrorNotice, FormField, Input, Notice, Problems, Select, toast } from "@/ui";
import { ReadingFields } from "./ReadingFields";
import type { SourceSetting } from "./sources";
import { asYAML, type EditedStream } from "./streamForm";

/** A list that is typed with commas between its items. */
export function ListInput({ value, onChange }: { value: unknown; onChange: (value: string[] | string) => void }) {
  const split = (text: string) => text.split(",").flatMap((item) => item.trim() || []);
  const [typed, setTyped] = useState("");
  const written = asTexts(value).join(", ");
  const type = (text: string) => {
    setTyped(text);
    const items = split(text);
    onChange(items.length === 1 ? items[0]! : items);
  };
  return <Input value={split(typed).join(", ") === written ? typed : written} onChange={type} />;
}

interface ChoiceProps {
  /** The first is the default, and is not written. */
  options: string[];
  value: unknown;
  onChange: (value: string) => void;
}

export function Choice({ options: [usual, ...others], value, onChange }: ChoiceProps) {
  return (
    <Select placeholder={usual} options={others} value={value === usual ? "" : asText(value)} onChange={onChange} />
  );
}

function Control({
  setting,
  ...control
}: {
  setting: SourceSetting;
  value: unknown;
  onChange: (value: unknown) => void;
}) {
  if (setting.options) return <Choice options={setting.options} {...control} />;
  return setting.list ? <ListInput {...control} /> : <Input {...control} value={asText(control.value)} />;
}

function ConnectionTest({ draft }: { draft: Draft<EditedStream> }) {
  const input = { path: { section: "streams", name: draft.name } as const, body: draft.content };
  const test = useMutation({
    mutationFn: (asked: typeof input) => api("POST /definitions/{section}/{name}/check", asked),
  });
  const isCurrent = toJSON(test.variables) === toJSON(input);
  return (
    <>
      <div className="row">
        <Button icon={Plug} busy={test.isPending} disabled={!!draft.missing} onClick={() => test.mutate(input)}>
          Check
        </Button>
        <span className="muted">
          {draft.missing ?? "Before a first load with no fields listed, this asks the source."}
        </span>
      </div>
      {isCurrent && <ErrorNotice error={test.error} />}
      {isCurrent && <Problems problems={test.data?.own} />}
      {isCurrent && test.data && !test.data.own?.length && <Notice tone="ok">No fault was found.</Notice>}
    </>
  );
}

/** The definition as text, for what the server takes only from its own disk. */
export function ForDisk({ draft, children }: { draft: Draft<EditedStream>; children: string }) {
  const text = asYAML(draft.name, draft.content.settings);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied the definition.");
  };
  const button = isSecureContext && (
    <Button small icon={Copy} onClick={() => void copy().catch((error: Error) => toast(error))}>
      Copy
    </Button>
  );
  return (
    <Card title={draft.base ? `For ${draft.base.at.file}` : `For a new file, defs/${draft.name}.yaml`} actions={button}>
      <p>{children}</p>
      {draft.missing && <Notice tone="warn">{draft.missing}</Notice>}
      <pre className="editor-version" role="region" aria-label="Definition" tabIndex={0}>
        {text}
      </pre>
    </Card>
  );
}

/** Where a stream's rows come from. */
export function SourceCard({ draft, change }: { draft: Draft<EditedStream>; change: (changes: Settings) => void }) {
  const { source, settings } = draft.state;
  const own = asSettings(settings[source.key]);
  const texts = Object.fromEntries(
    ["delimiter", "encoding", "decimal", "sheet", "records"].map((key) => [key, asText(settings[key]) || undefined]),
  );
  return (
    <Card title={source.label}>
      <div className="editor-form">
        <NameField draft={draft} />
        {source.key === "files" && (
          <>
            <FormField
              label="Files"
              hint={source.onDisk ? "Such as s3://bucket/orders/*.csv" : "Such as inbox/orders/*.csv"}
            >
              <Input value={asText(settings.files)} onChange={(files) => change({ files })} />
            </FormField>
            <ReadingFields file={asText(settings.files)} value={texts} needsEncoding={false} onChange={change} />
          </>
        )}
        {source.settings.map((setting) => (
          <FormField key={setting.key} label={setting.label} hint={setting.hint}>
            <Control
              setting={setting}
              value={own[setting.key]}
              onChange={(value) => change({ [source.key]: patch(own, { [setting.key]: value }) })}
            />
          </FormField>
        ))}
      </div>
      {source.key === "api" && (
        <p className="muted">
          Records are posted to{" "}
          <code>{`/api/v1/ingest/sources/${asText(own.source) || "SOURCE"}/${asText(own.object) || "OBJECT"}`}</code>,
          with a token that has the ingest scope.
        </p>
      )}
      {source.connector && !source.onDisk && (
        <>
          <p className="muted">
            Keep secrets in the server’s environment. A variable can be used here once it is listed on disk, as in{" "}
            <code>{"lake: {secrets: [NAME]}"}</code>.
          </p>
          <ConnectionTest draft={draft} />
        </>
      )}
    </Card>
  );
}
