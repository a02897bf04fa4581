import { useState } from "react";
import { useApi, useObjects, type Schemas } from "@/api";
import { formatCount, plural } from "@/format";
import { Button, Card, Changes, changesOf, Loaded, Notice, Table } from "@/ui";

type Changed = Schemas["DiffObject"];

const isSegment = ({ name }: Changed) => name.startsWith("segment.");
const hasRows = (object: Changed) => object.inserted + object.updated + object.deleted > 0;

const notesOn = (object: Changed) =>
  [
    object.status !== "changed" && `the object is ${object.status}`,
    isSegment(object) && `gains ${plural(object.inserted, "member")}, loses ${formatCount(object.deleted)}`,
    object.key_changed && "the key is new",
    ...(object.fields ?? []).map(({ name, change, rows }) =>
      change === "values" ? `${name} differs in ${plural(rows, "row")}` : `${name} is ${change}`,
    ),
  ]
    .filter(Boolean)
    .join("; ");

const mostRows = 6400;

function ChangedRows({ id, object }: { id: string; object: Changed }) {
  const [limit, setLimit] = useState(100);
  const rows = useApi(
    "GET /branches/{id}/objects/{object}",
    { path: { id, object: object.name }, query: { limit } },
    { live: false, keep: true },
  );
  const key = useObjects().objects.find(({ layer, object: name }) => `${layer}.${name}` === object.name)?.key;
  return (
    <Card title={`${isSegment(object) ? "Members" : "Rows"} of ${object.name} that differ`} flush className="long-list">
      <Loaded query={rows}>
        {(page) => (
          <>
            <Changes
              fields={page.fields?.slice(1) ?? []}
              keyFields={key}
              changes={changesOf(page.rows ?? [])}
              words={["Gained", "Lost"]}
            />
            {page.more && (
              <div className="pager row">
                {limit < mostRows ? (
                  <Button small busy={rows.isFetching} onClick={() => setLimit(2 * limit)}>
                    Show more
                  </Button>
                ) : (
                  <span className="muted">
                    In the branch’s folder, <code>tarn diff {object.name}</code> gives them all.
                  </span>
                )}
              </div>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** What a branch's edits do to the rows that it began with. */
export function BranchDiff({ id, report }: { id: string; report: Schemas["BranchReport"] }) {
  const objects = (report.objects ?? []).toSorted((a, b) => Number(isSegment(b)) - Number(isSegment(a)));
  const [wanted, setWanted] = useState<string>();
  const listed = objects.filter(hasRows);
  const chosen = listed.find(({ name }) => name === wanted) ?? listed[0];
  const count = (header: string, of: (object: Changed) => number) => ({
    header,
    right: true,
    cell: (object: Changed) => formatCount(of(object)),
  });
  return (
    <>
      {!!report.conflicts?.length && (
        <Notice tone="danger">
          The project has also edited {report.conflicts.join(", ")} since, so this branch cannot be promoted.
        </Notice>
      )}
      {report.stopped?.map(({ kind, name, object, state, detail, hold }) => (
        <Notice key={`${kind} ${name} ${object}`} tone="danger">
          {name} {state === "held" ? "is held" : "fails"} in the branch: {hold?.effect ?? detail}
        </Notice>
      ))}
      {report.warnings?.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      {!report.conflicts?.length && (
        <p>
          {report.edits?.length
            ? `Promoting saves ${report.edits.join(", ")}.`
            : "The project has these definitions already."}
        </p>
      )}
      {objects.length === 0 ? (
        <Notice>No row or field differs from what the branch began with.</Notice>
      ) : (
        <Card flush className="long-list">
          <Table
            label="Objects that differ"
            items={objects}
            itemKey={({ name }) => name}
            columns={[
              {
                header: "Object",
                wrap: true,
                cell: (object) =>
                  hasRows(object) ? (
                    <Button
                      small
                      variant="ghost"
                      aria-pressed={object === chosen}
                      onClick={() => setWanted(object.name)}
                    >
                      {object.name}
                    </Button>
                  ) : (
                    object.name
                  ),
              },
              count("Before", (object) => object.rows_before),
              count("After", (object) => object.rows_after),
              count("Gained", (object) => object.inserted),
              count("Updated", (object) => object.updated),
              count("Lost", (object) => object.deleted),
              { header: "Notes", wrap: true, cell: notesOn },
            ]}
          />
        </Card>
      )}
      {chosen && <ChangedRows key={chosen.name} id={id} object={chosen} />}
    </>
  );
}
