import { useState } from "react";
import { Link } from "react-router";
import { useDefinitions, useStatus, type Definition } from "@/api";
import { formatCount } from "@/format";
import { stepID } from "@/kinds";
import { Ago, Badge, Card, LinkButton, Loaded, Page, StateBadge, Table } from "@/ui";
import { DropZone } from "./DropZone";
import { NewStream } from "./NewStream";
import { settingsOf, sourceOf, streamLink } from "./settings";
import { sources } from "./sources";

export function StreamList() {
  const { query, definitions } = useDefinitions("streams");
  const objects = useStatus().data?.objects;
  const [file, setFile] = useState<File>();
  const statusOf = ({ name }: Definition) =>
    objects?.find((status) => stepID(status) === stepID({ kind: "stream", name }));
  const written = definitions.map((definition) => ({
    name: definition.name,
    settings: settingsOf(definition),
    status: statusOf(definition),
  }));
  // These go on running although their file cannot be read.
  const unread = (objects ?? []).filter(
    (status) => status.kind === "stream" && !written.some((stream) => stream.status === status),
  );
  const streams = [...written, ...unread.map((status) => ({ name: status.name, settings: undefined, status }))];
  if (file) return <NewStream file={file} onCancel={() => setFile(undefined)} />;
  return (
    <Page title="Streams" about="Data that comes into the lake">
      <Loaded query={query}>
        {() => (
          <>
            <DropZone
              large={streams.length === 0}
              title="Drop a file to add a stream, or choose one"
              hint="CSV, Excel, JSON or Parquet. You review its fields and key before anything is loaded."
              onFile={setFile}
            />
            <div className="row wrap" role="group" aria-label="Other sources">
              <span className="muted">Or read from</span>
              {Object.entries(sources).map(
                ([kind, { label }]) =>
                  kind !== "files" && (
                    <LinkButton key={kind} to={`/streams/new/${kind}`}>
                      {label}
                    </LinkButton>
                  ),
              )}
            </div>
            {streams.length > 0 && (
              <Card flush>
                <Table
                  label="Streams"
                  items={streams}
                  itemKey={(stream) => stream.name}
                  columns={[
                    {
                      header: "Name",
                      wrap: true,
                      cell: ({ name }) => (
                        <Link to={streamLink(name)}>
                          <strong>{name}</strong>
                        </Link>
                      ),
                    },
                    {
                      header: "Source",
                      wrap: true,
                      cell: ({ settings }) => <span className="mono muted">{settings && sourceOf(settings)}</span>,
                    },
                    { header: "Key", cell: ({ settings }) => [settings?.key].flat().join(", ") },
                    {
                      header: "State",
                      cell: ({ status }) => status && <StateBadge state={status.state} title={status.detail} />,
                    },
                    { header: "Rows", right: true, cell: ({ status }) => status && formatCount(status.rows) },
                    {
                      header: "Rejected",
                      right: true,
                      cell: ({ status }) =>
                        status?.rejected ? (
                          <Badge tone="warn">{formatCount(status.rejected)}</Badge>
                        ) : (
                          status && <span className="muted">0</span>
                        ),
                    },
                    { header: "Changed", right: true, cell: ({ status }) => <Ago time={status?.updated_at} /> },
                  ]}
                />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
