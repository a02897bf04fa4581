import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { useApi, type Schemas } from "@/api";
import { capitalize, formatCount, formatPercent } from "@/format";
import { Card, Empty, Loaded, Notice, Page, Select, Stat, StepName, Table } from "@/ui";
import { Bars } from "./Bars";

const periods = [
  { value: "1", label: "Last 24 hours" },
  { value: "7", label: "Last 7 days" },
  { value: "30", label: "Last 30 days" },
];

type Line = Schemas["UsageLine"];

const largest = (lines: Line[], size: (line: Line) => number) =>
  lines
    .filter(size)
    .toSorted((a, b) => size(b) - size(a))
    .slice(0, 7);
const credits = (n: number) => n.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function Report({ report, lines }: { report: Schemas["UsageReport"]; lines: Line[] }) {
  const busiest = largest(lines, (line) => line.rows_processed);
  const dearest = largest(lines, (line) => line.credits_if_full);
  const saved = report.credits_if_full > 0 ? Math.max(0, 1 - report.credits / report.credits_if_full) : 0;
  return (
    <>
      <div className="columns stats">
        <Stat label="Rows processed" value={formatCount(report.rows_processed)} />
        <Stat
          label="Data 360 credits"
          value={credits(report.credits)}
          note={`About ${report.dollars.toLocaleString("en-US", { style: "currency", currency: "USD" })} at list price`}
        />
        <Stat label="Credits if every run were full" value={credits(report.credits_if_full)} />
        <Stat label="Saved by incremental runs" value={formatPercent(saved)} />
      </div>
      {report.waste?.map((waste) => (
        <Notice key={waste} tone="warn">
          {waste}
        </Notice>
      ))}
      <div className="columns">
        <Card title="Steps that processed the most rows">
          <Bars
            lines={busiest}
            series={[{ name: "Rows", of: (line) => line.rows_processed, color: "var(--c1)" }]}
            format={formatCount}
          />
        </Card>
        <Card title="Credits: as run, against full runs">
          <Bars
            lines={dearest}
            series={[
              { name: "As run", of: (line) => line.credits, color: "var(--c1)" },
              { name: "If every run were full", of: (line) => line.credits_if_full, color: "var(--c3)" },
            ]}
            format={credits}
          />
        </Card>
      </div>
      <Card flush>
        <Table
          label="Usage by step"
          items={lines}
          columns={[
            { header: "Step", wrap: true, cell: (line) => <StepName {...line} /> },
            { header: "Kind", cell: (line) => <span className="muted">{capitalize(line.kind)}</span> },
            { header: "Runs", right: true, cell: (line) => formatCount(line.runs) },
            { header: "Rebuilds", right: true, cell: (line) => formatCount(line.rebuilds) },
            { header: "Idle", right: true, cell: (line) => formatCount(line.idle) },
            { header: "Rows processed", right: true, cell: (line) => formatCount(line.rows_processed) },
            { header: "Credits", right: true, cell: (line) => credits(line.credits) },
            { header: "If full", right: true, cell: (line) => credits(line.credits_if_full) },
          ]}
        />
      </Card>
      <p className="muted small">
        Tarn charges nothing. These are estimates of what the same work would cost in Data 360, by the rate card of{" "}
        {report.rate_card.date}.
      </p>
    </>
  );
}

export default function UsagePage() {
  const [period, setPeriod] = useState<{ days: string; since?: string }>({ days: "" });
  const usage = useApi("GET /usage", { query: { since: period.since } }, { keep: true });
  const choose = (days: string) =>
    setPeriod({ days, since: days ? new Date(Date.now() - Number(days) * 86_400_000).toISOString() : undefined });
  const actions = (
    <Select
      className="auto"
      aria-label="Period"
      placeholder="All kept runs"
      value={period.days}
      options={periods}
      onChange={choose}
    />
  );
  return (
    <Page
      title="Usage"
      about="Rows processed, and their price in Data 360 credits"
      actions={actions}
      fill={!usage.data?.steps?.length}
    >
      <Loaded query={usage}>
        {(report) =>
          report.steps?.length ? (
            <Report report={report} lines={report.steps} />
          ) : (
            <Empty icon={ChartColumn} title="Nothing ran in this period">
              Choose a longer one, or load a file.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
