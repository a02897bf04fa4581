import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, ApiError, useObjects, useSaveDefinition, type Schemas } from "@/api";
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
import { firstPath, reviewedSettings, streamLink, type ReviewedField } from "./settings";

const types = [
  "text",
  "integer",
  "number(18,2)",
  "number",
  "float",
  "currency",
  "percent",
  "boolean",
  "date",
  "datetime",
  "email",
  "phone",
  "url",
];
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
        { header: "Column", cell: (f) => f.proposed.column },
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
              options={[...new Set([f.proposed.type, ...types])]}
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

function faultIn(fields: ReviewedField[]): string | undefined {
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
      const [path, settings] = [
        { section: "streams", name } as const,
        reviewedSettings(proposed, fields, name, file.name, replaces),
      ];
      const faults = (
        await api("POST /definitions/{section}/{name}/check", { path, body: { settings } })
      ).problems?.filter((p) => !p.warning);
      if (faults?.length) throw new ApiError(422, "The stream has a fault.", faults);
      await api("PUT /files", { query: { path: firstPath(name, file.name) }, body: file });
      await save.mutateAsync({ ...path, settings });
      await load(name);
    },
  });
  const isTaken =
    !create.isPending &&
    !create.isSuccess &&
    objects.some((object) => object.name.toLowerCase() === name.toLowerCase());
  const nameFault = isTaken
    ? `There is an object named ${name} already. Choose another name, or upload the file on that stream's page.`
    : proposal.data && !plainName.test(name) && "Use letters, digits and _, and start with a letter.";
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
        <span className="truncate">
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
          {fieldFault && <Notice tone="danger">{fieldFault}</Notice>}
          <Card title="Fields" flush className="stream-fields">
            <FieldTable
              fields={fields}
              onChange={({ proposed }, change) =>
                setEdits(new Map(edits).set(proposed.name, { ...edits.get(proposed.name), ...change }))
              }
            />
          </Card>
        </>
      )}
    </Page>
  );
}
