import { ApiError } from "@/api";
import { capitalize } from "@/format";
import { Confirm } from "@/ui";

/** Whether a save was refused because it would write an object that is kept from an earlier definition. */
export const isTakeOver = (error: Error | null | undefined): boolean =>
  error instanceof ApiError && error.status === 428;

export function TakeOverDialog({ refusal, ...rest }: { refusal: Error; onConfirm: () => void; onClose: () => void }) {
  return (
    <Confirm title="Take over a kept object?" action="Take it over" {...rest}>
      <p>{capitalize(refusal.message)}.</p>
      <p className="muted">
        A transform, insight or segment replaces those rows, though a stream’s only in a full run. A stream adds to
        them, and an activation sends only what differs from them.
      </p>
    </Confirm>
  );
}
