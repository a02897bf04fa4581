import { useMutation } from "@tanstack/react-query";
import { KeyRound, Pencil, Table2, Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate, useParams } from "react-router";
import { api, useApi, useDefinition, useObjects, useRemoveDefinition, useStatus, type Definition } from "@/api";
import { RenameButton } from "@/authoring/Rename";
import { capitalize, formatCount } from "@/format";
import { exploreLink } from "@/links";
import {
  Ago,
  Badge,
  Button,
  Card,
  Confirm,
  Dialog,
  Empty,
  ErrorNotice,
  Facts,
  HeldNotice,
  IconButton,
  LinkButton,
  Loaded,
  Notice,
  Page,
  Pager,
  RunButton,
  Stat,
  StateBadge,
  Table,
  toast,
  Value,
} from "@/ui";
import { DropZone } from "./DropZone";
import { LastLoad } from "./LastLoad";
import { load } from "./load";
import { settingsOf, sourceOf, streamLink, takesUploads, uploadPath, type StreamSettings } from "./settings";

const back = { to: "/streams", label: "Streams" };
const limit = 25;

function Rejects({ name, total, hasFiles }: { name: string; total: number; hasFiles: boolean }) {
  const [wanted, setOffset] = useState(0);
  const offset = wanted < total ? wanted : 0;
  const rejects = useApi(
    "GET /objects/{object}/rejects",
    { path: { object: name }, query: { offset, limit } },
    { keep: true },
  );
  return (
    <Card
      title="Rejected rows"
      flush
      actions={hasFiles && <span className="muted">Correct them and upload the file again under the same name.</span>}
    >
      <Loaded query={rejects}>
        {({ fields, rows, more }) => (
          <>
            <Table
              label="Rejected rows"
              items={rows ?? []}
              columns={(fields ?? []).map((field, column) => ({
                header: capitalize(field.name),
                right: field.name === "line",
                wrap: field.name === "reason",
                cell: (row: unknown[]) => row[column] != null && <Value value={row[column]} />,
              }))}
            />
            {total > limit && (
              <Pager
                offset={offset}
                limit={limit}
                shown={rows?.length ?? 0}
                more={more}
                total={total}
                onChange={setOffset}
              />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Uploader({ name, pattern, settings }: { name: string; pattern: string; settings: StreamSettings }) {
  const [chosen, setChosen] = useState<{ file: File; path: string }>();
  const upload = useMutation({
    mutationFn: ({ file, path }: { file: File; path: string }) =>
      load(name, () => api("PUT /files", { query: { path }, body: file })),
    onSuccess: () => setChosen(undefined),
  });
  const choose = (file: File) => {
    try {
      upload.reset();
      setChosen({ file, path: uploadPath(pattern, file.name) });
    } catch (error) {
      toast(error as Error);
    }
  };
  const effect =
    settings.write === "replace"
      ? "Rows that are in none of the stream's files are deleted."
      : "Rows with the same key are updated, new ones are added, and the others stay.";
  const close = () => setChosen(undefined);
  return (
    <>
      <DropZone title="Drop a new or changed file, or choose one" hint={effect} onFile={choose} />
      {chosen && (
        <Dialog
          title={`Upload ${chosen.file.name}`}
          onClose={close}
          onSubmit={() => upload.mutate(chosen)}
          footer={
            <>
              <Button onClick={close}>Cancel</Button>
              <Button type="submit" variant="primary" busy={upload.isPending}>
                Upload and load
              </Button>
            </>
          }
        >
          <p>
            It is saved as <code>{chosen.path}</code>, in place of any file there.
          </p>
          <p>{chosen.file.name.startsWith("Deletion_") ? "The rows whose keys it lists are deleted." : effect}</p>
          <ErrorNotice error={upload.error} />
        </Dialog>
      )}
    </>
  );
}

/** A file that cannot be read holds back those after it, until it is replaced or removed. */
function Failure({ name, detail, canRemove }: { name: string; detail: string; canRemove: boolean }) {
  const file = canRemove ? /^([^:]+\.(?:csv|tsv|txt|jsonl?|ndjson|parquet|xlsx|gz)):/i.exec(detail)?.[1] : undefined;
  const [asked, setAsked] = useState<string>();
  const remove = useMutation({
    mutationFn: (path: string) => load(name, () => api("DELETE /files", { query: { path } })),
    onSuccess: () => setAsked(undefined),
  });
  return (
    <>
      <Notice
        tone="danger"
        action={
          file && (
            <Button small onClick={() => setAsked(file)}>
              Remove the file
            </Button>
          )
        }
      >
        {detail}
      </Notice>
      {asked && (
        <Confirm
          title="Remove this file?"
          action="Remove"
          busy={remove.isPending}
          onConfirm={() => remove.mutate(asked)}
          onClose={() => setAsked(undefined)}
        >
          <p>
            <code>{asked}</code> is deleted from the project's folder, and any files after it load.
          </p>
          <ErrorNotice error={remove.error} />
        </Confirm>
      )}
    </>
  );
}

function Remove({ definition: { name, revision } }: { definition: Definition }) {
  const [asking, setAsking] = useState(false);
  const remove = useRemoveDefinition();
  const navigate = useNavigate();
  const confirm = () =>
    void remove.mutateAsync({ section: "streams", name, revision }).then(
      () => navigate(back.to),
      () => undefined,
    );
  return (
    <>
      <IconButton label="Remove the stream" icon={Trash2} onClick={() => setAsking(true)} />
      {asking && (
        <Confirm
          title={`Remove ${name}?`}
          action="Remove"
          busy={remove.isPending}
          onConfirm={confirm}
          onClose={() => setAsking(false)}
        >
          <p>Its definition is taken out of the project. Its files and its loaded rows are kept.</p>
          <ErrorNotice error={remove.error} />
        </Confirm>
      )}
    </>
  );
}

function Stream({ definition }: { definition: Definition }) {
  const { name, at } = definition;
  const settings = settingsOf(definition);
  const status = useStatus().data?.objects?.find((s) => s.kind === "stream" && s.name === name);
  const object = useObjects().objects.find(({ writer }) => writer.kind === "stream" && writer.name === name);
  const key = [settings.key ?? object?.key ?? []].flat();
  const actions = (
    <>
      <Remove definition={definition} />
      <RenameButton definition={definition} />
      <LinkButton icon={Pencil} to={`${streamLink(name)}/edit`}>
        Edit
      </LinkButton>
      <RunButton names={[name]} />
      <LinkButton icon={Table2} to={exploreLink(name)}>
        Explore
      </LinkButton>
    </>
  );
  return (
    <Page
      title={name}
      back={back}
      about={status && <StateBadge state={status.state} title={status.detail} />}
      actions={actions}
    >
      {status?.state === "failed" && (
        <Failure name={name} detail={status.detail ?? ""} canRemove={takesUploads(settings.files)} />
      )}
      <HeldNotice status={status} />
      <LastLoad name={name} />
      {status && (
        <div className="columns stats">
          <Stat label="Rows" value={formatCount(status.rows)} />
          <Stat label="Rejected" value={formatCount(status.rejected ?? 0)} />
          <Stat label="Version" value={formatCount(status.version)} />
          <Stat label="Changed" value={status.updated_at ? <Ago time={status.updated_at} /> : "never"} />
        </div>
      )}
      {takesUploads(settings.files) && <Uploader name={name} pattern={settings.files} settings={settings} />}
      {!!status?.rejected && <Rejects name={name} total={status.rejected} hasFiles={!!settings.files} />}
      <div className="columns stream-details">
        <Card title="Fields" flush>
          <Table
            label="Fields"
            items={object?.fields.filter((field) => !field.system) ?? []}
            columns={[
              {
                header: "Name",
                cell: (field) => (
                  <span className="row">
                    {field.name}
                    {key.includes(field.name) && (
                      <Badge tone="accent" icon={KeyRound}>
                        Key
                      </Badge>
                    )}
                  </span>
                ),
              },
              { header: "Type", cell: (field) => <span className="muted">{field.type}</span> },
            ]}
          />
        </Card>
        <Card title="Settings">
          <Facts
            facts={{
              Source: <span className="mono">{sourceOf(settings)}</span>,
              Key: key.join(", "),
              Write: settings.files && (settings.write ?? "upsert"),
              Processing: status?.processing && `${capitalize(status.processing)}: ${status.reason}`,
              Schedule: status?.schedule === "on_change" ? "When the source changes" : status?.schedule,
              "Defined in": (
                <span className="mono">
                  {at.file}:{at.line}
                </span>
              ),
            }}
          />
        </Card>
      </div>
    </Page>
  );
}

export function StreamPage() {
  const { name = "" } = useParams();
  const { query, definition } = useDefinition("streams", name);
  if (definition) return <Stream key={name} definition={definition} />;
  return (
    <Page title={name} back={back} fill>
      <Loaded query={query}>
        {() => (
          <Empty title="There is no such stream" action={<LinkButton to={back.to}>Show the streams</LinkButton>}>
            It may have been renamed or removed, or its file may have a fault.
          </Empty>
        )}
      </Loaded>
    </Page>
  );
}
