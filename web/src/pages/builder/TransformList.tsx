import { Code, Plus, Trash2, Upload, Workflow } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { type Definition, useDefinitions, useRemoveDefinition, useStatus } from "@/api";
import { RenameButton } from "@/authoring/Rename";
import { describeSchedule } from "@/authoring/schedule";
import { formatCount } from "@/format";
import { editLink, exploreLink } from "@/links";
import {
  Ago,
  Button,
  Card,
  Confirm,
  Empty,
  ErrorNotice,
  IconButton,
  LinkButton,
  Loaded,
  ModeBadge,
  Page,
  RunButton,
  StateBadge,
  Table,
} from "@/ui";
import { ImportDialog } from "./dialogs/ImportDialog";
import { type Json, Place } from "./model/json";

export function TransformList() {
  const { query, definitions } = useDefinitions("transforms");
  const [removed, setRemoved] = useState<Definition>();
  const [importing, setImporting] = useState(false);
  const create = (
    <LinkButton variant="primary" icon={Plus} to="/transforms/new">
      New transform
    </LinkButton>
  );
  return (
    <Page
      title="Transforms"
      actions={
        <>
          <Button icon={Upload} onClick={() => setImporting(true)}>
            Import from Data 360
          </Button>
          <LinkButton icon={Code} to="/sql/transforms">
            Write SQL
          </LinkButton>
          {create}
        </>
      }
    >
      <Loaded query={query}>
        {() =>
          definitions.length === 0 ? (
            <Empty
              icon={Workflow}
              title="No transforms yet"
              action={
                <LinkButton icon={Workflow} to="/transforms/new">
                  Open the builder
                </LinkButton>
              }
            >
              A transform joins, computes and totals your objects, and keeps its result current. Build one on the
              canvas, or import one from Data 360.
            </Empty>
          ) : (
            <Card flush>
              <Transforms definitions={definitions} onRemove={setRemoved} />
            </Card>
          )
        }
      </Loaded>
      {removed && <RemoveDialog definition={removed} onClose={() => setRemoved(undefined)} />}
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </Page>
  );
}

function Transforms({
  definitions,
  onRemove,
}: {
  definitions: Definition[];
  onRemove: (definition: Definition) => void;
}) {
  const objects = useStatus().data?.objects ?? [];
  const rows = definitions.map((definition) => {
    const outputs = objects.filter(({ kind, name }) => kind === "transform" && name === definition.name);
    const settings = new Place(definition.settings as Json);
    const written = settings.at("graph").exists
      ? "Graph"
      : settings.at("type").text === "streaming"
        ? "Streaming SQL"
        : "SQL";
    return { definition, outputs, written, status: outputs[0] };
  });
  return (
    <Table
      label="Transforms"
      items={rows}
      itemKey={({ definition }) => definition.name}
      columns={[
        {
          header: "Name",
          wrap: true,
          cell: ({ definition }) => (
            <Link to={editLink(definition) ?? "/transforms"}>
              <strong>{definition.name}</strong>
            </Link>
          ),
        },
        {
          header: "Built as",
          cell: ({ written }) => (
            <span className="row muted">
              {written === "Graph" ? <Workflow aria-hidden /> : <Code aria-hidden />}
              {written}
            </span>
          ),
        },
        {
          header: "Writes",
          wrap: true,
          cell: ({ outputs }) =>
            outputs.map(({ object = "" }, i) => (
              <span key={object}>
                {i > 0 && ", "}
                <Link to={exploreLink(object)}>{object.replace(/^lake\./, "")}</Link>
              </span>
            )),
        },
        { header: "State", cell: ({ status }) => status && <StateBadge state={status.state} title={status.detail} /> },
        {
          header: "Rows",
          right: true,
          cell: ({ outputs }) => formatCount(outputs.reduce((sum, output) => sum + output.rows, 0)),
        },
        {
          header: "Updated",
          cell: ({ status }) => (
            <span className="row">
              <ModeBadge mode={status?.mode} />
              <Ago time={status?.updated_at} />
            </span>
          ),
        },
        { header: "Schedule", cell: ({ definition }) => describeSchedule(definition.settings) },
        {
          header: "Actions",
          quiet: true,
          width: 1,
          cell: ({ definition }) => (
            <span className="row">
              <RunButton small names={[definition.name]} aria-label={`Run ${definition.name}`}>
                Run
              </RunButton>
              <RenameButton small definition={definition} />
              <IconButton
                small
                label={`Remove ${definition.name}`}
                icon={Trash2}
                onClick={() => onRemove(definition)}
              />
            </span>
          ),
        },
      ]}
    />
  );
}

function RemoveDialog({ definition: { name, revision }, onClose }: { definition: Definition; onClose: () => void }) {
  const remove = useRemoveDefinition();
  return (
    <Confirm
      title={`Remove ${name}?`}
      action="Remove"
      busy={remove.isPending}
      onClose={onClose}
      onConfirm={() => remove.mutate({ section: "transforms", name, revision }, { onSuccess: onClose })}
    >
      <p>It stops running. The rows that it wrote, and its graph or SQL file, are kept.</p>
      <ErrorNotice error={remove.error} />
    </Confirm>
  );
}
