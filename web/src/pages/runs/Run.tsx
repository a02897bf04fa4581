import { ChevronRight } from "lucide-react";
import { useState } from "react";
import type { Schemas, StepReport } from "@/api";
import { describeChanges, formatCount, formatSeconds, formatTime, plural } from "@/format";
import { Badge, Checkbox, ModeBadge, StepName, Table, type Column } from "@/ui";

const outcomeOf = (step: StepReport) =>
  [
    step.inserted + step.updated + step.deleted > 0 && describeChanges([step]),
    step.rejected && `${formatCount(step.rejected)} rejected`,
    step.delivered && `${formatCount(step.delivered)} delivered`,
  ]
    .filter(Boolean)
    .join(", ");

const columns: Column<StepReport>[] = [
  { header: "Step", width: 160, cell: (step) => <StepName {...step} /> },
  {
    header: "Mode",
    width: 110,
    cell: (step) =>
      step.blocked ? <Badge tone="warn">Blocked</Badge> : <ModeBadge mode={step.held ? "held" : step.mode} />,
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
  { header: "Rows read", right: true, width: 100, cell: (step) => formatCount(step.rows_read) },
  {
    header: "Changes",
    wrap: true,
    width: "18%",
    cell: (step) => outcomeOf(step) || <span className="muted">none</span>,
  },
  { header: "Time", right: true, width: 80, cell: (step) => formatSeconds(step.seconds) },
];

const isIdle = (step: StepReport) => step.mode === "skipped" && !step.blocked;

function Outcome({ run }: { run: Schemas["FoundRun"] }) {
  if (run.steps?.some((step) => step.canceled)) return <Badge tone="warn">Canceled</Badge>;
  if (run.steps?.some((step) => step.mode === "failed" && !step.held)) return <Badge tone="danger">Failed</Badge>;
  if (run.steps?.some((step) => step.held)) return <Badge tone="danger">Held</Badge>;
  if (!run.finished) return <Badge title="It is going on, or was cut short">Unfinished</Badge>;
  if (run.steps?.some((step) => step.rejected)) return <Badge tone="warn">Rejected rows</Badge>;
  if (run.steps?.some((step) => step.blocked)) return <Badge tone="warn">Blocked</Badge>;
  if (run.steps?.some((step) => step.warnings?.length)) return <Badge tone="warn">Warnings</Badge>;
  return <Badge tone="ok">Succeeded</Badge>;
}

export function Run({ run, startsOpen }: { run: Schemas["FoundRun"]; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const [showIdle, setShowIdle] = useState(false);
  const steps = run.steps ?? [];
  const worked = steps.filter((step) => !isIdle(step));
  const idle = steps.length - worked.length;
  const elapsed = run.finished ? (Date.parse(run.finished) - Date.parse(run.started)) / 1000 : 0;
  const seconds = Math.max(elapsed, ...steps.map((step) => step.seconds));
  const stopped = worked.filter((step) => step.mode === "failed");
  const cause = stopped.find((step) => !step.held) ?? stopped[0] ?? worked[0];
  return (
    <div className="run">
      <button type="button" className="run-summary" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight aria-hidden />
        <strong className="num">#{run.id}</strong>
        <span>
          <Outcome run={run} />
        </span>
        <span className="run-cause row wrap">
          {cause && <span className="breaks">{cause.name}: </span>}
          <span className="truncate">{cause ? cause.reason : "Nothing to do"}</span>
        </span>
        <span className="muted truncate">
          {run.retries ? `tried ${plural(run.retries + 1, "time")}` : describeChanges(steps)}
        </span>
        <span className="muted num truncate">{formatTime(run.started)}</span>
        <span className="muted num">{formatSeconds(seconds)}</span>
      </button>
      {open && (
        <div className="run-steps">
          {run.first_tried && <p className="muted">The first of these tries was on {formatTime(run.first_tried)}.</p>}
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
