import "./runs.css";
import { History } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { useApi, useLineage, type Schemas, type StepReport } from "@/api";
import { stepID } from "@/kinds";
import { Button, Card, Chart, Checkbox, Empty, LinkButton, Loaded, Page, RunButton, Select } from "@/ui";
import { Run } from "./Run";

const pageSize = 50;
const mostRuns = 5000;

function RowsChart({ runs }: { runs: Schemas["PastRun"][] }) {
  const shown = runs
    .filter((run) => run.steps?.some((step) => step.rows_read > 0))
    .slice(0, pageSize)
    .toReversed();
  if (shown.length === 0) return null;
  const read = (mode: string) =>
    shown.map((run) => (run.steps ?? []).reduce((sum, s) => sum + (s.mode === mode ? s.rows_read : 0), 0));
  const series = [
    { name: "Incremental", values: read("incremental"), color: "var(--c1)" },
    { name: "Full", values: read("full"), color: "var(--c3)" },
  ];
  return (
    <Card title="Rows read in each run">
      <Chart
        label="Rows read in each run, incremental and full"
        kind="stacked"
        height={160}
        labels={shown.map((run) => `#${run.id}`)}
        series={series}
      />
    </Card>
  );
}

export default function RunsPage() {
  const [search, setSearch] = useSearchParams();
  const step = search.get("step") ?? "";
  const [onlyFailed, setOnlyFailed] = useState(false);
  const [limit, setLimit] = useState(pageSize);
  const history = useApi("GET /history", { query: { limit } }, { keep: true });
  const steps = useLineage().data?.steps ?? [];
  const all = history.data?.runs ?? [];
  const isFiltered = !!step || onlyFailed;
  const isWanted = (report: StepReport) =>
    (!step || stepID(report) === step) && (!onlyFailed || report.mode === "failed");
  const runs = all
    .map((run) => ({ ...run, steps: (run.steps ?? []).filter(isWanted) }))
    .filter((run) => !isFiltered || run.steps.length > 0);
  // Only the latest run on arrival is open, so that new ones do not push what is being read off the screen.
  const [opened, setOpened] = useState<number>();
  if (opened === undefined && runs[0]) setOpened(runs[0].id);
  const filters = (
    <>
      <Checkbox label="Failures only" checked={onlyFailed} onChange={setOnlyFailed} />
      <Select
        className="auto"
        aria-label="Step"
        placeholder="Every step"
        value={step}
        options={steps.map((s) => ({ value: stepID(s), label: `${s.name} (${s.kind})` }))}
        onChange={(id) => setSearch(id ? { step: id } : {}, { replace: true })}
      />
    </>
  );
  return (
    <Page
      title="Runs"
      about="What each run did, and why"
      actions={steps.length > 0 && <RunButton variant="primary">Run all</RunButton>}
      fill={all.length === 0}
    >
      <Loaded query={history}>
        {() =>
          all.length === 0 ? (
            <Empty
              icon={History}
              title="Nothing has run yet"
              action={
                <LinkButton variant="primary" to="/streams">
                  Add a stream
                </LinkButton>
              }
            >
              A run starts by itself when a file or a definition changes.
            </Empty>
          ) : (
            <>
              <RowsChart runs={runs} />
              <Card title="History" actions={filters} flush>
                {runs.map((run) => (
                  <Run key={run.id} run={run} startsOpen={run.id === opened} />
                ))}
                {runs.length === 0 && <p className="state muted">None of the last {all.length} runs matches.</p>}
              </Card>
              {all.length >= limit && limit < mostRuns && (
                <Button onClick={() => setLimit(Math.min(mostRuns, 2 * limit))}>Show earlier runs</Button>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
