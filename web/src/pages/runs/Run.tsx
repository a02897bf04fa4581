import { ChevronRight } from "lucide-react";
import { useState } from "react";
import type { Schemas, StepReport } from "@/api";
import { describeChanges, formatCount, formatSeconds, formatTime, plural } from "@/format";
import { Badge, Checkbox, ModeBadge, StepName, Table, type Column } from "@/ui";

const count = (header: string, of: (step: StepReport) => number): Column<StepReport> => ({
  header,
  right: true,
  width: 84,
  cell: (step) => (of(step) ? formatCount(of(step)) : <span className="muted">–</span>),
});

const columns: Column<StepReport>[] = [
  { header: "Step", width: 200, cell: (step) => <StepName {...step} /> },
  {
    header: "Mode",
    width: 110,
    cell: (step) => (step.blocked ? <Badge tone="warn">Blocked</Badge> : <ModeBadge mode={step.mode} />),
  },
  {
    header: "Reason",
    wrap: true,
    cell: (step) => (
      <>
        {step.reason}
        {step.warnings?.map((warning, index) => (
          <div key={index} className="toned tone-warn small">
            {warning}
          </div>
        ))}
      </>
    ),
  },
  count("Read", (step) => step.rows_read),
  count("Inserted", (step) => step.inserted),
  count("Updated", (step) => step.updated),
  count("Deleted", (step) => step.deleted),
  count("Rejected", (step) => step.rejected),
  { header: "Time", right: true, width: 80, cell: (step) => formatSeconds(step.seconds) },
];

const isIdle = (step: StepReport) => step.mode === "skipped" && !step.blocked;

function Outcome({ run }: { run: Schemas["PastRun"] }) {
  if (run.steps?.some((step) => step.mode === "failed")) return <Badge tone="danger">Failed</Badge>;
  if (!run.finished) return <Badge title="It is going on, or was cut short">Unfinished</Badge>;
  return run.steps?.some((step) => step.rejected) ? (
    <Badge tone="warn">Rejected rows</Badge>
  ) : (
    <Badge tone="ok">Succeeded</Badge>
  );
}

export function Run({ run, startsOpen }: { run: Schemas["PastRun"]; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const [showIdle, setShowIdle] = useState(false);
  const steps = run.steps ?? [];
  const worked = steps.filter((step) => !isIdle(step));
  const idle = steps.length - worked.length;
  const cause = worked.find((step) => step.mode === "failed") ?? worked[0];
  return (
    <div className="run">
      <button type="button" className="run-summary" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight aria-hidden />
        <strong className="num">#{run.id}</strong>
        <span>
          <Outcome run={run} />
        </span>
        <span className="truncate">{cause ? `${cause.name}: ${cause.reason}` : "Nothing to do"}</span>
        <span className="muted truncate">{describeChanges(steps)}</span>
        <span className="muted num truncate">{formatTime(run.started)}</span>
        <span className="muted num">
          {run.finished && formatSeconds((Date.parse(run.finished) - Date.parse(run.started)) / 1000)}
        </span>
      </button>
      {open && (
        <div className="run-steps">
          <Table label={`Steps of run ${run.id}`} items={showIdle || !cause ? steps : worked} columns={columns} />
          {idle > 0 && cause && (
            <Checkbox
              label={`Show ${plural(idle, "step")} with nothing to do`}
              checked={showIdle}
              onChange={setShowIdle}
            />
          )}
        </div>
      )}
    </div>
  );
}
