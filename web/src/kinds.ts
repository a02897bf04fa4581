import {
  ArrowLeftRight,
  Box,
  FileInput,
  Fingerprint,
  Send,
  Sigma,
  Users,
  Webhook,
  Workflow,
  type LucideIcon,
} from "lucide-react";
import type { ObjectStatus, Section } from "./api";

interface Kind {
  icon: LucideIcon;
  color: string;
  section?: Section;
}

const kinds: Partial<Record<string, Kind>> = {
  stream: { icon: FileInput, color: "var(--c1)", section: "streams" },
  transform: { icon: Workflow, color: "var(--c6)", section: "transforms" },
  mapping: { icon: ArrowLeftRight, color: "var(--c2)", section: "mappings" },
  identity: { icon: Fingerprint, color: "var(--c5)", section: "identity" },
  insight: { icon: Sigma, color: "var(--c3)", section: "insights" },
  segment: { icon: Users, color: "var(--c4)", section: "segments" },
  activation: { icon: Send, color: "var(--c4)", section: "activations" },
  action: { icon: Webhook, color: "var(--c3)", section: "actions" },
};

/** How a kind of step is drawn, and where it is defined. */
export const kindOf = (kind: string | undefined): Kind =>
  kinds[kind ?? ""] ?? { icon: Box, color: "var(--text-muted)" };

/** A step's name as events and lags give it. */
export const stepID = ({ kind, name }: { kind?: string; name: string }) => `${kind}:${name.toLowerCase()}`;

/** One status for each step that is held, however many objects it writes. */
export const heldSteps = (statuses: ObjectStatus[] | null | undefined) => [
  ...new Map((statuses ?? []).filter(({ hold }) => hold).map((status) => [stepID(status), status])).values(),
];
