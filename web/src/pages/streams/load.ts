import { changeAndRun } from "@/api";
import { describeChanges, plural } from "@/format";
import { stepID } from "@/kinds";
import { toast } from "@/ui";

/** Changes a stream's files or definition, waits until it has loaded, and says what came of it. */
export async function load(name: string, change: () => Promise<unknown>) {
  const { run, steps } = await changeAndRun(stepID({ kind: "stream", name }), name, change);
  const last = run.report?.steps?.find((step) => step.kind === "stream" && step.name === name);
  const loads = steps.filter((step) => step.mode !== "skipped");
  const changed = loads.some((step) => step.inserted + step.updated + step.deleted > 0);
  const rejected = loads.reduce((sum, step) => sum + step.rejected, 0);
  const warnings = new Set(steps.flatMap((step) => step.warnings ?? []));
  const doubts = [
    rejected > 0 && plural(rejected, "rejected row"),
    warnings.size > 0 && plural(warnings.size, "warning"),
  ]
    .filter(Boolean)
    .join(" and ");
  const ending = doubts ? `, with ${doubts}.` : ".";
  const before = changed ? `After ${describeChanges(loads)}, ` : "";
  if (!last) toast(new Error(run.error ?? `${name} did not run.`));
  else if (last.held) toast(`${before}${name} is held, and waits for you.`, "warn");
  else if (last.mode === "failed") toast(`${before}${name} failed: ${last.reason}`, "warn");
  else if (last.blocked) toast(`${name} did not load: ${last.reason}.`, "warn");
  else if (!changed) toast(`No row of ${name} changed${ending}`, "warn");
  else toast(`Loaded ${name}: ${describeChanges(loads)}${ending}`, doubts ? "warn" : "ok");
}
