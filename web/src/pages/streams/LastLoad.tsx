import { Link } from "react-router";
import { useApi } from "@/api";
import { describeChanges, plural } from "@/format";
import { stepID } from "@/kinds";
import { Ago, Notice } from "@/ui";

/** What a stream's latest load did, with its warnings, whoever started it. */
export function LastLoad({ name }: { name: string }) {
  const step = stepID({ kind: "stream", name });
  const run = useApi("GET /runs", { query: { step, limit: 1 } }).data?.runs?.[0];
  const report = run?.steps?.at(-1);
  if (!run || !report || report.mode === "failed" || report.mode === "skipped") return null;
  const warnings = report.warnings ?? [];
  return (
    <section aria-label="Last load">
      <Notice
        tone={warnings.length > 0 || report.rejected > 0 ? "warn" : "neutral"}
        action={
          <Link className="stream-runs" to={`/runs?step=${encodeURIComponent(step)}`}>
            Runs
          </Link>
        }
      >
        The last load, <Ago time={run.started} />: {describeChanges([report])}
        {report.rejected > 0 && `, ${plural(report.rejected, "row")} rejected`}.
        {warnings.map((warning) => (
          <p key={warning}>{warning}</p>
        ))}
      </Notice>
    </section>
  );
}
