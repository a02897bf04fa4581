import { Link, useNavigate, useParams } from "react-router";
import { useApi, useObjects, useReadOnly, type Schemas } from "@/api";
import "@/authoring/authoring.css";
import { useStatusOf } from "@/authoring/model";
import { sqlName, sqlObject } from "@/authoring/names";
import { asText } from "@/authoring/settings";
import { formatCount, plural, quoteText } from "@/format";
import { Badge, Card, classes, Facts, Loaded, Notice, Page, Table, Value } from "@/ui";
import { EraseButton } from "./Erase";
import "./identity.css";
import { MatchGraph } from "./MatchGraph";
import { useOutputs, type Outputs } from "./ruleset";

type Profile = Schemas["IdentityExplanation"];

const mostRows = 100;

const displayName = (valueOf: (field: string) => string | undefined) =>
  ["FirstName", "LastName", "Name"].map(valueOf).filter(Boolean).join(" ");

export function ProfilePage() {
  const { name = "", id = "" } = useParams();
  const outputs = useOutputs(name);
  const query = useApi("GET /identity/{name}/profiles/{id}", { path: { name, id } }, { live: outputs?.live });
  const title = displayName((field) => query.data?.values?.find((value) => value.field === field)?.value);
  const navigate = useNavigate();
  const readOnly = useReadOnly();
  const back = { to: `/identity/${encodeURIComponent(name)}?tab=profiles`, label: name };
  return (
    <Page
      title={title || "Profile"}
      back={readOnly ? undefined : back}
      actions={
        !readOnly &&
        outputs &&
        query.data && <Erase id={query.data.id} outputs={outputs} onErased={() => void navigate(back.to)} />
      }
      about={<span className="mono breaks">{id}</span>}
    >
      <Loaded query={query}>{(profile) => outputs && <Details profile={profile} outputs={outputs} />}</Loaded>
    </Page>
  );
}

/** A profile's records. Each row has its label, its source, the mapped fields, and then its id and qualifier. */
function useRecords(profile: string, { fields, key, sql, live }: Outputs) {
  const [id, qualifier] = [`r.${sqlName(key)}`, `r.${sqlName(`KQ_${key}`)}`];
  const select = `SELECT ${[`${id} || COALESCE(' (' || ${qualifier} || ')', '')`, "r.DataSourceObject", ...fields.map(({ name }) => `r.${sqlName(name)}`), id, qualifier].join(", ")}
    FROM ${sql.link} l JOIN ${sql.records} r ON ${id} = l.SourceRecordId AND ${qualifier} <=> l.KQ_SourceRecordId WHERE l.UnifiedRecordId = ${quoteText(profile)} ORDER BY 2, 1`;
  const records = useApi("POST /query", { query: { limit: mostRows }, body: { sql: select } }, { live });
  const nameOf = (record: string) => {
    const row = records.data?.rows?.find(([label]) => label === record);
    return displayName((field) => {
      const index = fields.findIndex(({ name }) => name === field);
      return index < 0 ? "" : asText(row?.[index + 2]);
    });
  };
  return { records, nameOf };
}

function Erase({ id, outputs, onErased }: { id: string; outputs: Outputs; onErased: () => void }) {
  const { records, nameOf } = useRecords(id, outputs);
  const choices = (records.data?.rows ?? []).map((row) => ({
    label: [asText(row[0]), nameOf(asText(row[0]))].filter(Boolean).join(": "),
    request: { object: outputs.records, ids: [asText(row.at(-2))], qualifier: asText(row.at(-1)) },
  }));
  return <EraseButton object={outputs.object} id={id} records={choices} onErased={onErased} />;
}

function Details({ profile, outputs }: { profile: Profile; outputs: Outputs }) {
  const { fields, live } = outputs;
  const { records, nameOf } = useRecords(profile.id, outputs);
  const chosen = (field: string) => profile.values?.find((value) => value.field === field);
  const links = [
    ...(profile.links ?? []).map((link) => ({ ...link, held: false })),
    ...(profile.held ?? []).map((link) => ({ ...link, held: true })),
  ];
  const count = profile.records?.length ?? 0;
  return (
    <div className="editor-split">
      <div className="stack">
        <Card title="Match graph" flush actions={<span className="muted">{plural(count, "record")}</span>}>
          <MatchGraph records={profile.records ?? []} links={links} nameOf={nameOf} />
          {links.length === 0 ? (
            <p className="pad muted">No other record matches this one.</p>
          ) : (
            <Table
              label="Links"
              items={links.slice(0, mostRows)}
              columns={[
                { header: "Record", cell: ({ to }) => to },
                { header: "Linked to", cell: ({ from }) => from },
                {
                  header: "Rule",
                  wrap: true,
                  cell: ({ rule, held }) => (
                    <span className="row">
                      {rule}
                      {held && <Badge tone="warn">Held back</Badge>}
                    </span>
                  ),
                },
                { header: "Because", wrap: true, cell: ({ reason }) => reason },
              ]}
            />
          )}
        </Card>
        {profile.capped?.map(({ value, records, rule }) => (
          <Notice key={rule + value} tone="warn">
            {value} links nobody in the rule “{rule}”, because {formatCount(records)} records have it.
          </Notice>
        ))}
        <Card
          title="Source records"
          flush
          actions={
            <span className="muted">
              {count > mostRows && `The first ${mostRows}. `}The profile has the marked values.
            </span>
          }
        >
          <Loaded query={records}>
            {({ rows }) => (
              <Table
                label="Source records"
                items={rows ?? []}
                columns={[
                  { header: "Record", cell: (row) => asText(row[0]) },
                  { header: "Source", wrap: true, cell: (row) => asText(row[1]) },
                  ...fields.map((field, i) => ({
                    header: field.name,
                    cell: (row: unknown[]) => (
                      <span className={classes(chosen(field.name)?.record === row[0] && "identity-chosen")}>
                        <Value value={row[i + 2]} field={field} />
                      </span>
                    ),
                  })),
                ]}
              />
            )}
          </Loaded>
        </Card>
      </div>
      <div className="stack">
        <Card title="Unified profile">
          <Facts
            facts={Object.fromEntries(
              (profile.values ?? []).map(({ field, value, source, rule }) => [
                field,
                <>
                  {value}
                  <br />
                  <span className="muted small">
                    from {source}, by {rule.replace("_", " ")}
                  </span>
                </>,
              ]),
            )}
          />
          {outputs.contacts.map((contact) => (
            <Addresses key={contact.sql} id={profile.id} contact={contact} live={live} />
          ))}
        </Card>
        <Memberships id={profile.id} object={outputs.object} />
      </div>
    </div>
  );
}

function Addresses({ id, contact, live }: { id: string; contact: Outputs["contacts"][number]; live: string[] }) {
  const sql = `SELECT DISTINCT CONCAT_WS(', ', ${contact.fields.map((name) => `c.${sqlName(name)}`).join(", ")}) FROM ${contact.sql} c WHERE c.PartyId = ${quoteText(id)} ORDER BY 1`;
  const addresses = useApi("POST /query", { query: { limit: 10 }, body: { sql } }, { live })
    .data?.rows?.map((row) => asText(row[0]))
    .filter(Boolean);
  return (
    !!addresses?.length && (
      <div className="identity-addresses">
        <h3 className="muted">{contact.label}</h3>
        {addresses.map((address) => (
          <p key={address}>{address}</p>
        ))}
      </div>
    )
  );
}

function Memberships({ id, object }: { id: string; object: string }) {
  const statusOf = useStatusOf();
  const segments = useObjects().objects.filter(
    ({ layer, name, fields }) =>
      layer === "segment" && fields[0]?.references === object && statusOf(layer, name)?.version,
  );
  const sql = segments
    .map(({ name, object }) => `SELECT ${quoteText(object)} FROM ${sqlObject(name)} WHERE Id = ${quoteText(id)}`)
    .join(" UNION ALL ");
  const query = useApi(
    "POST /query",
    { body: { sql } },
    { enabled: sql !== "", live: segments.map(({ name }) => name) },
  );
  return (
    sql !== "" && (
      <Card title="Segments">
        <Loaded query={query}>
          {({ rows }) => (
            <div className="row wrap">
              {rows?.length ? (
                rows
                  .map((row) => asText(row[0]))
                  .sort()
                  .map((name) => (
                    <Link key={name} to={`/segments/edit/${encodeURIComponent(name)}`}>
                      {name}
                    </Link>
                  ))
              ) : (
                <span className="muted">This profile is in no segment.</span>
              )}
            </div>
          )}
        </Loaded>
      </Card>
    )
  );
}
