import "./runs.css";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { api, useLineage, useStatus, type Schemas } from "@/api";
import { stepID } from "@/kinds";
import {
  Button,
  CancelButton,
  Card,
  Chart,
  Checkbox,
  Empty,
  LinkButton,
  Loaded,
  Page,
  RunButton,
  Select,
  StepName,
} from "@/ui";
import { Run } from "./Run";

const pageSize = 50;

/** It stays the same as retries are added. */
const keyOf = (run: Schemas["FoundRun"]) => `${run.first_tried ?? run.started} ${run.steps?.[0]?.name}`;

function RowsChart({ runs }: { runs: Schemas["FoundRun"][] }) {
  const shown = runs
    .filter((run) => run.steps?.some((step) => step.mode !== "failed" && step.rows_read > 0))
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

function Running({ steps }: { steps: Schemas["Defined"][] }) {
  const lags = useStatus().data?.lag ?? [];
  const running = steps.filter((step) => lags.some((lag) => lag.running && lag.step === stepID(step)));
  if (running.length === 0) return null;
  return (
    <Card title="Running now" actions={<span className="muted">A canceled step commits nothing.</span>}>
      {running.map((step) => (
        <div key={stepID(step)} className="row" role="group" aria-label={`Running: ${step.name}`}>
          <span className="grow">
            <StepName {...step} />
          </span>
          <CancelButton name={step.name} />
        </div>
      ))}
    </Card>
  );
}

export default function RunsPage() {
  const [search, setSearch] = useSearchParams();
  const [step, failed] = [search.get("step") ?? "", search.has("failed")];
  const filterBy = (step: string, failed: boolean) =>
    setSearch({ ...(step && { step }), ...(failed && { failed: "" }) }, { replace: true, flushSync: true });
  const history = useInfiniteQuery({
    queryKey: ["runs", step, failed],
    queryFn: ({ pageParam: before, signal }) =>
      api("GET /runs", { query: { step, failed, before, limit: pageSize } }, signal),
    initialPageParam: 0,
    getNextPageParam: (page) => page.next,
    select: ({ pages }) => pages.flatMap((page) => page.runs ?? []),
    placeholderData: keepPreviousData,
    meta: { live: true },
  });
  const steps = useLineage().data?.steps ?? [];
  const runs = history.data ?? [];
  const isEmpty = runs.length === 0 && !step && !failed && !history.isPlaceholderData;
  // Only the latest run on arrival is open, so that new ones do not push what is being read off the screen.
  const [opened, setOpened] = useState<string>();
  if (opened === undefined && runs[0]) setOpened(keyOf(runs[0]));
  const filters = (
    <>
      <Checkbox label="Failures only" checked={failed} onChange={(failed) => filterBy(step, failed)} />
      <Select
        className="auto"
        aria-label="Step"
        placeholder="Every step"
        value={step}
        options={steps.map((s) => ({ value: stepID(s), label: `${s.name} (${s.kind})` }))}
        onChange={(step) => filterBy(step, failed)}
      />
    </>
  );
  return (
    <Page
      title="Runs"
      about="What each run did, and why"
      actions={steps.length > 0 && <RunButton variant="primary">Run all</RunButton>}
    >
      <Running steps={steps} />
      <Loaded query={history}>
        {() =>
          isEmpty ? (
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
                  <Run key={keyOf(run)} run={run} startsOpen={keyOf(run) === opened} />
                ))}
                {runs.length === 0 && <p className="state muted">No run matches.</p>}
              </Card>
              {history.hasNextPage && (
                <Button busy={history.isFetchingNextPage} onClick={() => void history.fetchNextPage()}>
                  Show earlier runs
                </Button>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
