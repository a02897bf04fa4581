import type { UseMutationResult } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { Button, Dialog, ErrorNotice } from "@/ui";
import type { Draft } from "../model/draft";
import { downloadJson } from "./JsonDialog";

interface ConflictDialogProps {
  name: string;
  draft: Draft;
  load: UseMutationResult<void, Error, string>;
  onClose: () => void;
}

export function ConflictDialog({ name, draft, load, onClose }: ConflictDialogProps) {
  return (
    <Dialog
      title="This transform was changed on disk"
      onClose={onClose}
      footer={
        <>
          <Button icon={Download} onClick={() => downloadJson(name, draft.document)}>
            Download mine
          </Button>
          <Button variant="primary" busy={load.isPending} onClick={() => load.mutate(name, { onSuccess: onClose })}>
            Load the version on disk
          </Button>
        </>
      }
    >
      <p>Its files are not as they were when you opened it, so nothing has been saved over them.</p>
      <p>Load that version to see it. Undo then brings yours back, and saving again replaces the other.</p>
      <ErrorNotice error={load.error} />
    </Dialog>
  );
}
