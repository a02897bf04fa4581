import { api, runToEnd } from "@/api";
import { plural } from "@/format";
import { toast } from "@/ui";

/**
 * Waits until a stream has read its files, and says how it stands. The scheduler may get to a file before the run that
 * is asked for here, so the outcome comes from the status and not from that run's report.
 */
export async function load(name: string) {
  try {
    await runToEnd({ names: [name] });
    const status = (await api("GET /status")).objects?.find((s) => s.kind === "stream" && s.name === name);
    const rejected = status?.rejected ? `, and ${plural(status.rejected, "rejected row")}` : "";
    toast(`Loaded ${name}. It now has ${plural(status?.rows ?? 0, "row")}${rejected}.`, rejected ? "warn" : "ok");
  } catch (error) {
    toast((error as Error).message, "warn");
  }
}
