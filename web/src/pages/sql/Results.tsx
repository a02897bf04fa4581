import type { UseQueryResult } from "@tanstack/react-query";
import { ChartColumn, CircleAlert, Download, Table2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { downloadQuery, type RowsPage } from "@/api";
import { capitalize, formatValue, isNumeric } from "@/format";
import { Button, Chart, Checkbox, DataTable, Empty, Loading, Notice, Select, Tabs, toast } from "@/ui";

export const pageRows = 200;

const tabs = [
  { id: "table", label: "Table" },
  { id: "chart", label: "Chart" },
] as const;
const formats = [
  { value: "csv", label: "CSV" },
  { value: "json", label: "JSON" },
  { value: "jsonl", label: "JSON Lines" },
  { value: "parquet", label: "Parquet" },
] as const;

interface ResultsProps {
  query: UseQueryResult<RowsPage>;
  /** The query whose whole result a download holds. */
  download: { sql: string; name: string } | undefined;
  hint: string;
  /** The query follows commits, so its rows stay on show while it is asked again. */
  follows?: boolean;
  /** The footer. */
  children: (page: RowsPage) => ReactNode;
}

export function Results({ query, download, hint, follows, children }: ResultsProps) {
  const [tab, setTab] = useState<"table" | "chart">("table");
  const isRunning = follows ? query.isLoading : query.isFetching;
  const page = query.error || isRunning ? undefined : query.data;
  const body = () => {
    if (isRunning) return <Loading label="Running" />;
    if (query.error)
      return (
        <Empty icon={CircleAlert} tone="danger" title="The query failed">
          {query.error.message}
        </Empty>
      );
    if (!page)
      return (
        <Empty icon={Table2} title="No results yet">
          {hint}
        </Empty>
      );
    return (
      <>
        {!!page.warnings?.length && <Notice tone="warn">{page.warnings.map(capitalize).join(". ")}.</Notice>}
        {tab === "table" ? (
          <DataTable label="Results" page={page} empty="The query gives no rows." />
        ) : (
          <ResultChart key={page.fields?.map(({ name }) => name).join()} page={page} />
        )}
        {children(page)}
      </>
    );
  };
  return (
    <section className="sql-results grow" aria-label="Results">
      <div className="sql-results-head row">
        <Tabs label="Show the results as" tabs={tabs} value={tab} onChange={setTab} />
        <span className="grow" />
        {page && download && <DownloadButton {...download} />}
      </div>
      {body()}
    </section>
  );
}

function DownloadButton({ sql, name }: { sql: string; name: string }) {
  const [format, setFormat] = useState<(typeof formats)[number]["value"]>("csv");
  const [busy, setBusy] = useState(false);
  const download = () => {
    setBusy(true);
    downloadQuery(sql, format, name)
      .catch((error: Error) => toast(error))
      .finally(() => setBusy(false));
  };
  return (
    <>
      <Select className="auto" aria-label="Format" value={format} options={formats} onChange={setFormat} />
      <Button icon={Download} busy={busy} onClick={download}>
        Download all rows
      </Button>
    </>
  );
}

const kinds = [
  { value: "bar", label: "Bars" },
  { value: "stacked", label: "Stacked bars" },
  { value: "line", label: "Lines" },
] as const;

function ResultChart({ page }: { page: RowsPage }) {
  const columns = (page.fields ?? []).map((field, index) => ({ ...field, index }));
  const rows = page.rows ?? [];
  const [across, setAcross] = useState(() => columns.find(({ type }) => !isNumeric(type))?.index ?? 0);
  const measures = columns.filter(({ type, index }) => isNumeric(type) && (index !== across || columns.length === 1));
  const [picked, setPicked] = useState(() => measures.slice(0, 1).map(({ index }) => index));
  const [kind, setKind] = useState<(typeof kinds)[number]["value"]>(
    columns[across]?.type.startsWith("date") ? "line" : "bar",
  );
  if (!columns.some(({ type }) => isNumeric(type)) || rows.length === 0) {
    return (
      <Empty icon={ChartColumn} title="There is nothing to chart">
        A chart needs rows with a number, such as COUNT(*) or SUM(amount).
      </Empty>
    );
  }
  const series = measures
    .filter(({ index }) => picked.includes(index))
    .map(({ name, index }) => ({
      name,
      values: rows.map((row) => (row[index] == null ? null : Number(formatValue(row[index])))),
    }));
  return (
    <div className="sql-chart stack pad grow scroll">
      <div className="row wrap">
        <Select className="auto" aria-label="Kind of chart" value={kind} options={kinds} onChange={setKind} />
        <span className="muted">of</span>
        {measures.map(({ name, index }) => (
          <Checkbox
            key={index}
            label={name}
            checked={picked.includes(index)}
            onChange={(on) => setPicked(on ? [...picked, index] : picked.filter((other) => other !== index))}
          />
        ))}
        <span className="muted">by</span>
        <Select
          className="auto"
          aria-label="Column along the bottom"
          value={String(across)}
          options={columns.map(({ name, index }) => ({ value: String(index), label: name }))}
          onChange={(index) => setAcross(Number(index))}
        />
      </div>
      <Chart
        label={`${series.map(({ name }) => name).join(", ")} by ${columns[across]?.name}`}
        kind={kind}
        height={270}
        series={series}
        labels={rows.map((row) =>
          row[across] == null ? "null" : formatValue(row[across], columns[across]).replace("T00:00:00Z", ""),
        )}
      />
    </div>
  );
}
