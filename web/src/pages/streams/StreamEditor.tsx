import { useState } from "react";
import { Navigate, useParams } from "react-router";
import { useObjects, useStatus, type Definition } from "@/api";
import { Editing, EditorPage } from "@/authoring/EditorPage";
import { Faults, ScheduleField } from "@/authoring/fields";
import { asText, patch, type Settings } from "@/authoring/settings";
import { useDraft, type Draft } from "@/authoring/useDraft";
import { Card, FormField, Input, LinkButton, Page, Select } from "@/ui";
import { FieldsEditor } from "./FieldsEditor";
import { streamLink } from "./settings";
import { Choice, ForDisk, ListInput, SourceCard } from "./SourceCard";
import { sources, type Source } from "./sources";
import { streamForm, type EditedStream } from "./streamForm";

const allStreams = { to: "/streams", label: "Streams" };

function LoadingCard({ draft, change }: { draft: Draft<EditedStream>; change: (changes: Settings) => void }) {
  const { source, fields } = draft.state;
  const { settings } = draft.content;
  const control = (key: string) => ({
    value: asText(settings[key]),
    onChange: (value: string) => change({ [key]: value }),
  });
  const named = (types: RegExp) =>
    fields.filter((field) => types.test(asText(field.settings.type))).map(({ name }) => name);
  return (
    <Card title="Loading">
      <div className="editor-form">
        <FormField
          label="Key"
          hint={
            source.connector && source.key !== "kafka"
              ? "The source's own, unless given"
              : "Fields, with commas between"
          }
        >
          <ListInput value={settings.key} onChange={(key) => change({ key })} />
        </FormField>
        {!source.connector && (
          <>
            <FormField label="Write" hint={settings.write === "replace" && "Rows that are in no file are deleted"}>
              <Choice
                {...control("write")}
                options={["upsert", "partial", ...(source.key === "files" ? ["replace"] : [])]}
              />
            </FormField>
            <FormField label="Newer by" hint="The field that says which row is newer">
              <Select
                {...control("modified")}
                placeholder="Order of arrival"
                options={named(/^(date|number|integer)/)}
              />
            </FormField>
          </>
        )}
        {(source.connector || settings.write === "replace" || "max_removed" in settings) && (
          <FormField label="Most rows removed" hint="A count or a share. More are held">
            <Input {...control("max_removed")} placeholder="50%" />
          </FormField>
        )}
        <FormField label="On a bad row">
          <Choice {...control("on_error")} options={["reject", "fail"]} />
        </FormField>
        <FormField label="Qualifier" hint="Whose ids the key holds">
          <Input {...control("qualifier")} />
        </FormField>
        <FormField label="Category">
          <Choice {...control("category")} options={["other", "profile", "engagement"]} />
        </FormField>
        {(settings.category === "engagement" || "event_time" in settings) && (
          <FormField label="Event time">
            <Input {...control("event_time")} />
          </FormField>
        )}
        <ScheduleField settings={settings} change={change} />
      </div>
    </Card>
  );
}

function Editor({ saved, source }: { saved?: Definition; source: Source }) {
  const draft = useDraft(streamForm, saved, { settings: source.blank });
  const { state } = draft;
  // A field is renamed from the name that it was last saved under, so the form starts again after each save.
  const [read, setRead] = useState(saved?.revision);
  if (saved && saved.revision !== read && saved.revision === draft.base?.revision && !draft.dirty) {
    setRead(saved.revision);
    draft.rebase(false);
  }
  const isThis = ({ kind, name }: { kind?: string; name: string }) => kind === "stream" && name === draft.base?.name;
  const status = useStatus().data?.objects?.find(isThis);
  const found = (useObjects().objects.find(({ writer }) => isThis(writer))?.fields ?? [])
    .filter(({ name, system }) => !system && name !== "_row")
    .map(({ name, type }) => ({ name, saved: name, settings: { type } }));
  const change = (changes: Settings) => draft.edit({ ...state, settings: patch(state.settings, changes) });
  const cards = (
    <>
      <Faults problems={draft.check.own} />
      <SourceCard draft={draft} change={change} />
      <FieldsEditor
        fields={state.fields}
        found={found}
        otherwise={
          state.source.connector
            ? "The fields come from the source."
            : state.source.key === "api"
              ? "Add the fields that its records have."
              : "Every column loads as text."
        }
        onChange={(fields) => draft.edit({ ...state, fields })}
      />
      <LoadingCard draft={draft} change={change} />
      {state.source.onDisk && (
        <ForDisk draft={draft}>
          This source uses the server’s own files or credentials, so its address is never taken from a browser. Put this
          in the project’s files, and the server picks it up.
        </ForDisk>
      )}
    </>
  );
  if (state.source.onDisk && !saved)
    return (
      <Page title="New stream" back={allStreams} about="Fill this in, and copy the definition at its end">
        {cards}
      </Page>
    );
  return (
    <EditorPage
      draft={draft}
      noun="stream"
      back={allStreams}
      status={status}
      actions={draft.base && <LinkButton to={streamLink(draft.base.name)}>Overview</LinkButton>}
    >
      {cards}
    </EditorPage>
  );
}

export function EditStream() {
  return (
    <Editing section="streams" back={allStreams}>
      {(saved) => <Editor saved={saved} source={sources.files} />}
    </Editing>
  );
}

export function AddStream() {
  const { kind } = useParams();
  const source = Object.entries<Source>(sources).find(([name]) => name === kind)?.[1];
  if (!source) return <Navigate to={allStreams.to} replace />;
  return (
    <Editing key={kind} section="streams" back={allStreams}>
      {() => <Editor source={source} />}
    </Editing>
  );
}
