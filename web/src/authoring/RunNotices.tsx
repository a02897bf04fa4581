import { useApi, type ObjectStatus } from "@/api";
import { stepID } from "@/kinds";
import { HeldNotice, Notice } from "@/ui";

/** What stops a saved definition, and what its last run warned of, whoever started that. */
export function RunNotices({ status }: { status: ObjectStatus }) {
  // A mapping's page counts its dangling references as they are now, which its last run's warnings would contradict.
  const enabled = status.kind !== "mapping";
  const { data } = useApi("GET /runs", { query: { step: stepID(status), limit: 1 } }, { enabled });
  const warnings = data?.runs?.[0]?.steps?.flatMap((step) => step.warnings ?? []) ?? [];
  return (
    <>
      {status.state === "failed" && <Notice tone="danger">The last run failed: {status.detail}</Notice>}
      {status.state === "blocked" && <Notice tone="warn">It cannot run: {status.detail}</Notice>}
      <HeldNotice status={status} />
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          In the last run: {warning}
        </Notice>
      ))}
    </>
  );
}
