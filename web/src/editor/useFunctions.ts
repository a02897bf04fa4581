import { useApi } from "@/api";
import type { EditorFunction } from "./completion";

/** The functions that the server knows, once they have arrived. */
export function useFunctions(): readonly EditorFunction[] | undefined {
  return useApi("GET /functions", {}, { live: false }).data?.functions ?? undefined;
}
