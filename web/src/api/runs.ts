import { api } from "./client";
import type { Schemas, StepReport } from "./types";

export interface Outcome {
  /** Every turn that had work or failed, oldest first. */
  steps: StepReport[];
  /** The run that was asked for. */
  run: Schemas["RunState"];
}

/**
 * Makes a change, runs one step, and gives all that the step did since. The server may get to the change before the
 * run that is asked for here, whose own report then has nothing in it.
 */
export async function changeAndRun(step: string, name: string, change: () => Promise<unknown>): Promise<Outcome> {
  const after = (await api("GET /runs", { query: { limit: 1 } })).runs?.[0]?.id;
  await change();
  const run = await api("POST /runs", { query: { wait: true }, body: { names: [name] } });
  const { runs } = await api("GET /runs", { query: { step, after, limit: 1000 } });
  return { run, steps: (runs ?? []).toReversed().flatMap((past) => past.steps ?? []) };
}
