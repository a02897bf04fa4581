import type { ReactNode } from "react";
import { useReadOnly } from "@/api";

/** Leaves out of a read-only session what it may not use. */
export function ForAdmins({ children }: { children: ReactNode }) {
  return !useReadOnly() && children;
}
