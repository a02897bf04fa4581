import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, ApiError, useObjects, useStatus, useSaveDefinition, type Schemas } from "@/api";
import { plural } from "@/format";
import {
  Badge,
  Button,
  Card,
  Checkbox,
  ErrorNotice,
  FormField,
  Input,
  Loading,
  Notice,
  Page,
  Select,
  Table,
  useDebounced,
} from "@/ui";
import { KeyAdvice } from "./KeyAdvice";
import { load } from "./load";
import { ReadingFields, type Reading } from "./ReadingFields";
import { fieldTypes, firstPath, reviewedSettings, streamLink, type ReviewedField } from "./settings";

const plainName = /^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;

function FieldTable({
  fields,
  onChange,
}: {
  fields: ReviewedField[];
  onChange: (field: ReviewedField, change: Partial<ReviewedField>) => void;
}) {
  return (
    <Table
      label="Fields"
      items={fields}
      itemKey={(field) => field.proposed.name}
      columns={[
        {
          header: "Load",
          width: 56,
          cell: (f) => (
            <Checkbox
              aria-label={`Load ${f.proposed.name}`}
              checked={f.loaded}
              onChange={(loaded) => onChange(f, { loaded })}
            />
          ),
        },
        { header: "Column", wrap: true, cell: (f) => f.proposed.column },
        {
          header: "Field",
          width: 220,
          cell: (f) => (
            <Input
              aria-label={`Name of ${f.proposed.name}`}
              disabled={!f.loaded}
              value={f.name}
              onChange={(name) => onChange(f, { name })}
            />
          ),
        },
        {
          header: "Type",
          width: 170,
          cell: (f) => (
            <Select
              aria-label={`Type of ${f.proposed.name}`}
              disabled={!f.loaded}
              value={f.type}
              options={[...new Set([f.proposed.type, ...fieldTypes])]}
              onChange={(type) => onChange(f, { type })}
            />
          ),
        },
        {
          header: "Key",
          width: 120,
          cell: (f) => (
            <span className="row">
              <Checkbox
                aria-label={`Key: ${f.proposed.name}`}
                disabled={!f.loaded}
                checked={f.isKey && f.loaded}
                onChange={(isKey) => onChange(f, { isKey })}
              />
              {f.proposed.unique && <Badge title="No value is missing or repeated">Unique</Badge>}
            </span>
          ),
        },
        { header: "Examples", cell: (f) => <span className="muted">{f.proposed.examples?.join(" · ")}</span> },
      ]}
    />
  );
}

/** Asks which comes first in a column of dates, when no value in the file settles it. */
function DateOrder({ field, onChange }: { field: ReviewedField; onChange: (change: Partial<ReviewedField>) => void }) {
  const { dates, column, examples } = field.proposed;
  if (!dates) return null;
  const format = field.type.startsWith("date") ? field.format : undefined;
  const options = [
    { value: dates.day_first, label: `Day first (${dates.day_first})` },
    { value: dates.month_first, label: `Month first (${dates.month_first})` },
  ];
  return (
    <Notice tone={format ? "accent" : "warn"}>
      <div className="row wrap">
        <span>
          In {column}, the day or the month could come first, as in {examples?.[0]}.
        </span>
        <Select
          className="auto"
          aria-label={`Order of ${column}`}
          placeholder="Keep as text"
          value={format}
          options={options}
          onChange={(format) => onChange({ format, type: format ? dates.type : "text" })}
        />
      </div>
    </Notice>
  );
}

function faultIn(fields: ReviewedField[]): string | undefined {
  const unclear = fields.find((f) => f.loaded && f.proposed.dates && f.type.startsWith("date") && !f.format);
  if (unclear) return `Choose whether the day or the month comes first in ${unclear.proposed.column}.`;
  const names = fields.filter((field) => field.loaded).map((field) => field.name.toLowerCase());
  if (names.length === 0) return "Load at least one column.";
  if (names.some((name) => !plainName.test(name)))
    return "A field's name has letters, digits and _, and does not start with a digit.";
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  return repeated && `Two fields are named ${repeated}. Rename one.`;
}

/** Reviews a file, which stays in the browser until it is loaded. */
export function NewStream({ file, onCancel }: { file: File; onCancel: () => void }) {
  const navigate = useNavigate();
  const { objects } = useObjects();
  const stored = useStatus().data?.objects ?? [];
  const save = useSaveDefinition();
  const [typedName, setName] = useState<string>();
  const [reading, setReading] = useState<Reading>({});
  const [replaces, setReplaces] = useState(false);
  const [edits, setEdits] = useState(new Map<string, Partial<ReviewedField>>());
  const query = { file: file.name, ...useDebounced(reading, 400) };
  const proposal = useQuery({
    queryKey: ["proposal", query],
    queryFn: ({ signal }) => api("POST /propose", { query, body: file }, signal),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const name = typedName ?? proposal.data?.name ?? "";
  const fields = (proposal.data?.fields ?? []).map((proposed): ReviewedField => ({
    proposed,
    name: proposed.name,
    type: proposed.type,
    loaded: true,
    isKey: !!proposal.data?.key?.includes(proposed.name),
    ...edits.get(proposed.name),
  }));
  const edit = ({ proposed }: ReviewedField, change: Partial<ReviewedField>) =>
    setEdits(new Map(edits).set(proposed.name, { ...edits.get(proposed.name), ...change }));
  const chooseKey = (key: string[]) =>
    setEdits(
      new Map(
        fields.map(({ proposed, loaded }) => {
          const isKey = key.includes(proposed.name);
          return [proposed.name, { ...edits.get(proposed.name), isKey, loaded: loaded || isKey }];
        }),
      ),
    );
  const needsEncoding = proposal.error instanceof ApiError && proposal.error.status === 415;
  const create = useMutation({
    mutationFn: async (proposed: Schemas["ScaffoldProposal"]) => {
      const path = { section: "streams", name } as const;
      const { folder } = await api("GET /definitions/streams/{name}/inbox", { path: { name } });
      const settings = reviewedSettings(proposed, fields, folder, file.name, replaces);
      const faults = (
        await api("POST /definitions/{section}/{name}/check", { path, body: { settings } })
      ).problems?.filter((p) => !p.warning);
      if (faults?.length) throw new ApiError(422, "The stream has a fault.", faults);
      const upload = { query: { path: firstPath(folder, file.name) } };
      await load(name, async () => {
        await api("PUT /files", { ...upload, body: file });
        await save.mutateAsync({ ...path, settings }).catch(async (refusal: unknown) => {
          if (refusal instanceof ApiError && refusal.status >= 400) await api("DELETE /files", upload);
          throw refusal;
        });
      });
    },
  });
  const isNamed = (object: { name: string }) =>
    create.isPending || create.isSuccess ? false : object.name.toLowerCase() === name.toLowerCase();
  const kept = stored.find(
    (status) => status.state === "undefined" && status.object?.startsWith("lake.") && isNamed(status),
  );
  const nameFault =
    (objects.some(isNamed) &&
      `There is an object named ${name} already. Choose another name, or upload the file on that stream's page.`) ||
    (kept &&
      `A removed definition left ${plural(kept.rows, "row")} under this name. Choose another, or run tarn drop ${kept.name}.`) ||
    (proposal.data && !plainName.test(name) && "Use letters, digits and _, and start with a letter.");
  const fieldFault = proposal.data && faultIn(fields);
  const actions = (
    <>
      <Button onClick={onCancel} disabled={create.isPending}>
        Cancel
      </Button>
      <Button
        variant="primary"
        busy={create.isPending}
        disabled={!proposal.data || proposal.isFetching || !!nameFault || !!fieldFault}
        onClick={() => create.mutate(proposal.data!, { onSuccess: () => void navigate(streamLink(name)) })}
      >
        Create and load
      </Button>
    </>
  );
  return (
    <Page
      title="New stream"
      about={
        <span className="breaks">
          {file.name}
          {proposal.data && ` · ${plural(proposal.data.rows, "row")}`}
        </span>
      }
      actions={actions}
    >
      {needsEncoding ? (
        <Notice tone="danger">
          This file is not {query.encoding ?? "UTF-8"} text. Choose its encoding: Excel saves CSV as windows-1252 in
          Western Europe and the Americas.
        </Notice>
      ) : (
        <ErrorNotice error={create.error ?? proposal.error} />
      )}
      <Card>
        <div className="stream-form">
          <FormField label="Name" error={nameFault}>
            <Input value={name} onChange={setName} />
          </FormField>
          <ReadingFields file={file.name} value={reading} needsEncoding={needsEncoding} onChange={setReading} />
        </div>
      </Card>
      {proposal.isFetching && <Loading label="Reading the whole file" />}
      {proposal.data && !proposal.isFetching && (
        <>
          {proposal.data.notes?.map((note) => (
            <Notice key={note} tone="warn">
              {note}
            </Notice>
          ))}
          <KeyAdvice
            proposal={proposal.data}
            fields={fields}
            onChoose={chooseKey}
            replaces={replaces}
            onReplaces={setReplaces}
          />
          {fields.map(
            (field) =>
              field.loaded && (
                <DateOrder key={field.proposed.name} field={field} onChange={(change) => edit(field, change)} />
              ),
          )}
          {fieldFault && <Notice tone="danger">{fieldFault}</Notice>}
          <Card title="Fields" flush className="stream-fields">
            <FieldTable fields={fields} onChange={edit} />
          </Card>
        </>
      )}
    </Page>
  );
}
