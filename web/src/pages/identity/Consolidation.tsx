import { Fingerprint } from "lucide-react";
import { Link } from "react-router";
import { useApi, type Schemas } from "@/api";
import { useStatusOf } from "@/authoring/model";
import { sqlName } from "@/authoring/names";
import { asText } from "@/authoring/settings";
import { formatCount, formatPercent, plural } from "@/format";
import { Card, Chart, Empty, ErrorState, Loaded, Loading, Notice, Stat, Table } from "@/ui";
import { profileLink, useSummary, type Outputs } from "./ruleset";

type Summary = Schemas["IdentitySummary"];

export function Figures({ summary }: { summary: Summary }) {
  const { records, profiles, matched_records: matched } = summary;
  return (
    <div className="columns stats">
      <Stat label="Source records" value={formatCount(records)} note="from every mapped source" />
      <Stat
        label="Unified profiles"
        value={formatCount(profiles)}
        note={`${plural(records - profiles, "duplicate")} merged`}
      />
      <Stat
        label="Consolidation rate"
        value={formatPercent(summary.consolidation_rate)}
        note="1 − profiles ÷ records"
      />
      <Stat
        label="Matched records"
        value={formatCount(matched)}
        note={`${formatPercent(records && matched / records)} share a profile`}
      />
    </div>
  );
}

const largestSize = 6;

export function Consolidation({ ruleset, outputs }: { ruleset: string; outputs: Outputs }) {
  const { query, summary } = useSummary(ruleset, outputs);
  const state = useStatusOf()("model", outputs.object)?.state;
  const { link, records } = outputs.sql;
  const key = sqlName(outputs.key);
  const sized = `WITH sized AS (SELECT UnifiedRecordId AS id, COUNT(*) AS size FROM ${link} GROUP BY 1)`;
  const useSQL = (sql: string) => useApi("POST /query", { body: { sql } }, { live: outputs.live });
  const sizes = useSQL(`${sized} SELECT LEAST(size, ${largestSize}), COUNT(*) FROM sized GROUP BY 1`);
  const sources =
    useSQL(`${sized} SELECT r.DataSourceObject, COUNT(*), COUNT(*) FILTER (WHERE s.size > 1) FROM ${link} l JOIN sized s ON s.id = l.UnifiedRecordId
    JOIN ${records} r ON r.${key} = l.SourceRecordId AND r.${sqlName(`KQ_${outputs.key}`)} <=> l.KQ_SourceRecordId GROUP BY 1 ORDER BY 2 DESC, 1`);
  if (query.error && state === "stale") {
    return (
      <Empty icon={Fingerprint} title="The new rules have not run yet">
        The figures come back when they have. If the ruleset is paused or manual, press Run now.
      </Empty>
    );
  }
  if (query.error) return <ErrorState error={query.error} retry={query.refetch} />;
  if (!summary) return <Loading />;
  const steps = Array.from({ length: largestSize }, (_, i) => i + 1);
  return (
    <>
      <Figures summary={summary} />
      {summary.crowded_blocks > 0 && (
        <Notice tone="warn">
          {plural(summary.crowded_blocks, "group")} of similar records were too large to compare. Add a field to the
          fuzzy or learned rules.
        </Notice>
      )}
      <div className="identity-cards">
        <Card title="Profiles by number of records">
          <Loaded query={sizes}>
            {({ rows }) => (
              <Chart
                label="Profiles by number of records"
                height={190}
                labels={steps.map((size) => (size < largestSize ? String(size) : `${size}+`))}
                series={[
                  {
                    name: "Profiles",
                    values: steps.map((size) => Number(rows?.find((row) => row[0] === size)?.[1] ?? 0)),
                  },
                ]}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Records by source" flush>
          <Loaded query={sources}>
            {({ rows }) => (
              <Table
                label="Records by source"
                items={rows ?? []}
                columns={[
                  { header: "Source", wrap: true, cell: (row) => asText(row[0]) },
                  { header: "Records", right: true, cell: (row) => formatCount(Number(row[1])) },
                  { header: "Matched", right: true, cell: (row) => formatCount(Number(row[2])) },
                  { header: "Share", right: true, cell: (row) => formatPercent(Number(row[2]) / Number(row[1])) },
                ]}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Largest profiles" flush>
          {summary.largest_profiles?.length ? (
            <Table
              label="Largest profiles"
              items={summary.largest_profiles.slice(0, 5)}
              columns={[
                {
                  header: "Profile",
                  cell: ({ id }) => (
                    <Link className="mono" to={profileLink(ruleset, id)}>
                      {id}
                    </Link>
                  ),
                },
                { header: "Records", right: true, cell: ({ records }) => formatCount(records) },
              ]}
            />
          ) : (
            <p className="pad muted">
              No two records are linked. Try a looser comparison or another rule, and see what is held back.
            </p>
          )}
        </Card>
        <Guards summary={summary} />
      </div>
      {summary.learned?.map((rule) => (
        <Learned key={rule.rule} rule={rule} />
      ))}
    </>
  );
}

function Guards({ summary }: { summary: Summary }) {
  const items = [
    ...(summary.capped ?? []).map(({ value, records, rule }) => [
      value,
      `${plural(records, "record")} share it, so it links none in the rule “${rule}”`,
    ]),
    ...(summary.held ?? []).map(({ record, reason }) => [record, reason]),
  ];
  return (
    <Card
      title="Held back"
      flush
      actions={
        items.length > 0 && (
          <span className="muted">
            {plural(summary.capped_values, "value")}, {plural(summary.held_records, "record")}
          </span>
        )
      }
    >
      {items.length === 0 ? (
        <p className="pad muted">
          Nothing. A value that too many records share, or a link that would break a one-per-profile field, would show
          here.
        </p>
      ) : (
        <Table
          label="Held back"
          items={items}
          columns={[
            { header: "Value or record", wrap: true, cell: (item) => item[0] },
            { header: "Why", wrap: true, cell: (item) => item[1] },
          ]}
        />
      )}
    </Card>
  );
}

function Learned({ rule }: { rule: Schemas["IdentityLearnedRule"] }) {
  const fields = rule.fields ?? [];
  const total = (grade: string) => fields.reduce((sum, { bits }) => sum + (bits[grade] ?? 0), 0);
  const grades = [...new Set(fields.flatMap(({ bits }) => Object.keys(bits)))].sort((a, b) => total(b) - total(a));
  return (
    <Card
      title={`Weights of the rule “${rule.rule}”`}
      flush
      actions={
        <span className="muted">
          Bits of evidence, from {plural(rule.learned_from, "record")}. It links at {formatPercent(rule.threshold)}.
        </span>
      }
    >
      <Table
        label={`Weights of ${rule.rule}`}
        items={fields}
        columns={[
          { header: "Field", cell: ({ field }) => field },
          ...grades.map((grade) => ({
            header: grade,
            right: true,
            cell: ({ bits }: (typeof fields)[number]) => bits[grade]?.toFixed(1),
          })),
        ]}
      />
    </Card>
  );
}
