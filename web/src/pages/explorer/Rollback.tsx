import { useMutation } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { api } from "@/api";
import { describeChanges } from "@/format";
import { Button, Confirm, ErrorNotice, Notice, toast } from "@/ui";

/** Gives a stream the rows of an earlier version, after a dry run has shown what that changes. */
export function Rollback({ stream, to }: { stream: string; to: number }) {
  const send = (dry_run: boolean) =>
    api("POST /objects/{object}/rollback", { path: { object: stream }, body: { to, dry_run } });
  const trial = useMutation({ mutationFn: () => send(true), onError: (error) => toast(error) });
  const rollback = useMutation({
    mutationFn: () => send(false),
    onSuccess: (report) => {
      toast(`${report.stream} has the rows of version ${to} again: ${describeChanges([report])}.`);
      trial.reset();
    },
  });
  const close = () => [trial, rollback].forEach((mutation) => mutation.reset());
  return (
    <>
      <Button icon={Undo2} busy={trial.isPending} onClick={() => trial.mutate()}>
        Roll back to this
      </Button>
      {trial.data && (
        <Confirm
          title={`Roll back to version ${to}?`}
          action="Roll back"
          busy={rollback.isPending}
          onConfirm={() => rollback.mutate()}
          onClose={close}
        >
          <p>
            {trial.data.stream} gets a new version with the rows of version {to}:{" "}
            <strong>{describeChanges([trial.data])}</strong>. That flows on like any change, to destinations too.
          </p>
          {!!trial.data.files_undone?.length && (
            <p>These files do not load again unless they are edited: {trial.data.files_undone.join(", ")}.</p>
          )}
          {trial.data.warnings?.map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
          <ErrorNotice error={rollback.error} />
        </Confirm>
      )}
    </>
  );
}
