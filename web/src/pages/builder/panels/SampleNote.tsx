import { FlaskConical } from "lucide-react";
import type { Schemas } from "@/api";
import { formatCount } from "@/format";
import { Badge, Button } from "@/ui";

interface SampleNoteProps {
  sampled: Schemas["Sampled"][] | null | undefined;
  action: string;
  busy: boolean;
  onWhole: () => void;
}

/** Says which rows a result comes from, unless it comes from all of them. */
export function SampleNote({ sampled, action, busy, onWhole }: SampleNoteProps) {
  if (!sampled?.length) return null;
  const parts = sampled.map(
    ({ object, rows, of, matched }) =>
      `${matched ? "" : "the first "}${formatCount(rows)}${matched ? " matching" : ""} of ${formatCount(of)} rows of ${object.replace(/^lake\./, "")}`,
  );
  return (
    <div className="builder-sample row">
      <Badge tone="warn" icon={FlaskConical}>
        Sample
      </Badge>
      <span className="grow small">From {parts.join(", and ")}. Counts and totals cover only those.</span>
      <Button small busy={busy} onClick={onWhole}>
        {action}
      </Button>
    </div>
  );
}
