import { useMutation } from "@tanstack/react-query";
import { GitBranch } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, type Section } from "@/api";
import { isTakeOver, TakeOverDialog } from "@/authoring/TakeOver";
import { Button, Dialog, ErrorNotice, Loaded, Loading, toast } from "@/ui";
import { discard, nameOf, promotion, useBranchReport, usePromote } from "./branch";
import { BranchDiff } from "./BranchDiff";

interface TryButtonProps {
  section: Section;
  name: string;
  /** The unsaved edit, as saving would send it. */
  body: Schemas["DraftDefinition"];
  disabled?: boolean;
  /** The edit is saved by then, and the definitions on show have it. */
  onPromoted: () => void;
}

/** Runs an unsaved edit on a branch, and shows what it would change before it is promoted or discarded. */
export function TryButton({ section, name, body, disabled, onPromoted }: TryButtonProps) {
  const [branch, setBranch] = useState<Schemas["Branch"]>();
  const run = useMutation({ mutationFn: (id: string) => api("POST /branches/{id}/run", { path: { id } }) });
  const create = useMutation({
    mutationFn: (take_over: boolean) =>
      api("POST /definitions/{section}/{name}/try", { path: { section, name }, body: { ...body, take_over } }),
    onSuccess: (made) => {
      setBranch(made);
      run.mutate(made.id);
    },
    onError: (error) => {
      if (!isTakeOver(error)) toast(error);
    },
  });
  const report = useBranchReport(branch?.id ?? "", !!branch && run.isSuccess && run.variables === branch.id);
  const promote = usePromote(() => {
    setBranch(undefined);
    onPromoted();
  });
  const close = (act: (branch: Schemas["Branch"]) => Promise<unknown> | void) => () => {
    if (!branch || promote.isPending) return;
    setBranch(undefined);
    promote.reset();
    act(branch)?.catch((error: Error) => toast(error));
  };
  const drop = close(({ id }) => discard(id));
  const footer = branch && (
    <>
      <Button onClick={drop}>Discard</Button>
      <Button disabled={!report.data} onClick={close((kept) => toast(`Kept as ${nameOf(kept)}, under Branches.`))}>
        Keep
      </Button>
      <Button
        {...promotion(report.data)}
        busy={promote.isPending}
        onClick={() => promote.mutate({ id: branch.id, force: !!report.data?.stopped })}
      />
    </>
  );
  return (
    <>
      <Button icon={GitBranch} busy={create.isPending} disabled={disabled} onClick={() => create.mutate(false)}>
        Try on a branch
      </Button>
      {create.error && isTakeOver(create.error) && (
        <TakeOverDialog refusal={create.error} onConfirm={() => create.mutate(true)} onClose={create.reset} />
      )}
      {branch && (
        <Dialog wide title={`${name}, on a branch`} onClose={drop} footer={footer}>
          <ErrorNotice error={promote.error ?? run.error} />
          {run.isPending && <Loading label="Running what the edit affects. Nothing is saved or sent" />}
          {run.isSuccess && <Loaded query={report}>{(found) => <BranchDiff id={branch.id} report={found} />}</Loaded>}
        </Dialog>
      )}
    </>
  );
}
