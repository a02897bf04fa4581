import { useState } from "react";
import { useRun, type Schemas } from "@/api";
import { capitalize } from "@/format";
import { Button } from "./Button";
import { Confirm } from "./Dialog";
import { ForAdmins } from "./ForAdmins";
import { Notice } from "./states";
import { announce } from "./status";
import { toast } from "./toasts";

type Status = Pick<Schemas["ObjectStatus"], "name" | "hold">;

/** Asks, and then lets through exactly the change that it showed. */
export function AcceptButton({ status }: { status: Status }) {
  // What the dialog showed is what gets accepted, even if the status moves on while it is open.
  const [asked, setAsked] = useState<Status["hold"]>();
  const run = useRun();
  const accept = (change: string) =>
    run
      .mutateAsync({ names: [status.name], accept: true, changes: [change] })
      .then(announce, (error: Error) => toast(error))
      .finally(() => setAsked(undefined));
  return (
    <>
      <Button onClick={() => setAsked(status.hold)}>Accept</Button>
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

/** Says what a held step would do, and offers to accept that. It is nothing for any other step. */
export function HeldNotice({ status }: { status: Status | undefined }) {
  return (
    status?.hold && (
      <Notice
        tone="danger"
        action={
          <ForAdmins>
            <AcceptButton status={status} />
          </ForAdmins>
        }
      >
        Held: {status.hold.effect}.{status.hold.remedy && ` ${capitalize(status.hold.remedy)}.`}
      </Notice>
    )
  );
}
