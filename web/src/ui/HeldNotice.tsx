import { useState } from "react";
import { useRun, type Schemas } from "@/api";
import { capitalize, describeChanges } from "@/format";
import { Button } from "./Button";
import { Confirm } from "./Dialog";
import { Notice } from "./states";
import { toast } from "./toasts";

type Status = Pick<Schemas["ObjectStatus"], "name" | "hold">;

/** Says what a held step would do, and offers to accept exactly that change. It is nothing for any other step. */
export function HeldNotice({ status }: { status: Status | undefined }) {
  // What the dialog showed is what gets accepted, even if the status moves on while it is open.
  const [asked, setAsked] = useState<Status["hold"]>();
  const run = useRun();
  if (!status?.hold) return null;
  const accept = (change: string) =>
    run
      .mutateAsync({ names: [status.name], accept: true, changes: [change] })
      .then(
        ({ report }) => toast(`The run finished: ${describeChanges(report?.steps ?? [])}.`),
        (error: Error) => toast(error),
      )
      .finally(() => setAsked(undefined));
  return (
    <>
      <Notice tone="danger" action={<Button onClick={() => setAsked(status.hold)}>Accept</Button>}>
        Held: {status.hold.effect}. {capitalize(status.hold.remedy)}.
      </Notice>
      {asked && (
        <Confirm
          title={`Accept this change to ${status.name}?`}
          action="Accept"
          busy={run.isPending}
          onConfirm={() => void accept(asked.change)}
          onClose={() => setAsked(undefined)}
        >
          {capitalize(asked.effect)}.
        </Confirm>
      )}
    </>
  );
}
