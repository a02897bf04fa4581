import { useState } from "react";
import { Link } from "react-router";
import { useApi } from "@/api";
import { sqlName } from "@/authoring/names";
import { asText } from "@/authoring/settings";
import { formatCount, quoteText } from "@/format";
import { Card, Input, Loaded, Pager, Table, useDebounced, Value } from "@/ui";
import { profileLink, type Outputs } from "./ruleset";

const limit = 25;
const mostFields = 6;

/** Profiles that have every word, in a field, an address or the id of a record. The largest come first. */
function searchSQL({ sql: { unified, link }, fields, contacts }: Outputs, search: string): string {
  const holds = (table: string, names: string[], word: string) =>
    `CONTAINS(LOWER(CONCAT_WS(' ', ${names.map((name) => `${table}.${sqlName(name)}`).join(", ")})), LOWER(${quoteText(word)}))`;
  const conditions = search
    .split(/\s+/)
    .filter(Boolean)
    .map((word) =>
      [
        `u.Id = ${quoteText(word)}`,
        `u.Id IN (SELECT UnifiedRecordId FROM ${link} WHERE SourceRecordId = ${quoteText(word)})`,
        ...(fields.length > 0
          ? [
              holds(
                "u",
                fields.map(({ name }) => name),
                word,
              ),
            ]
          : []),
        ...contacts.map(
          (contact) => `u.Id IN (SELECT c.PartyId FROM ${contact.sql} c WHERE ${holds("c", contact.fields, word)})`,
        ),
      ].join(" OR "),
    );
  return `SELECT ${["u.Id", "n.size", ...fields.slice(0, mostFields).map(({ name }) => `u.${sqlName(name)}`)].join(", ")}
    FROM ${unified} u JOIN (SELECT UnifiedRecordId AS id, COUNT(*) AS size FROM ${link} GROUP BY 1) n ON n.id = u.Id
    WHERE (${conditions.join(") AND (") || "TRUE"}) ORDER BY 2 DESC, 1`;
}

export function Profiles({ ruleset, outputs }: { ruleset: string; outputs: Outputs }) {
  const [typed, setTyped] = useState("");
  const search = useDebounced(typed);
  const [place, setPlace] = useState({ search, offset: 0 });
  const offset = place.search === search ? place.offset : 0;
  const sql = `${searchSQL(outputs, search)} LIMIT ${limit + 1} OFFSET ${offset}`;
  const query = useApi("POST /query", { query: { limit }, body: { sql } }, { keep: true, live: outputs.live });
  return (
    <Card
      title="Profiles"
      flush
      className="identity-profiles"
      actions={
        <Input
          type="search"
          aria-label="Search profiles"
          placeholder="Search by name, address or record id"
          value={typed}
          onChange={setTyped}
        />
      }
    >
      <Loaded query={query}>
        {({ fields, rows, more }) =>
          !rows?.length && offset === 0 ? (
            <p className="state muted">{search ? "No profile has all of those words." : "There are no records yet."}</p>
          ) : (
            <>
              <Table
                label="Profiles"
                items={rows ?? []}
                itemKey={([id]) => asText(id)}
                columns={[
                  {
                    header: "Profile",
                    cell: ([id]) => (
                      <Link className="mono" to={profileLink(ruleset, asText(id))}>
                        {asText(id)}
                      </Link>
                    ),
                  },
                  ...(fields ?? []).slice(2).map((field, i) => ({
                    header: field.name,
                    cell: (row: unknown[]) => <Value value={row[i + 2]} field={field} />,
                  })),
                  { header: "Records", right: true, cell: (row) => formatCount(Number(row[1])) },
                ]}
              />
              <Pager
                offset={offset}
                limit={limit}
                shown={rows?.length ?? 0}
                more={more}
                onChange={(offset) => setPlace({ search, offset })}
              />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
