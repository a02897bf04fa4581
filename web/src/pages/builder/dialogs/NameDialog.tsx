import { useState } from "react";
import { useDefinitions } from "@/api";
import { Button, Dialog, ErrorNotice, FormField, Input } from "@/ui";

interface NameDialogProps {
  suggested: string;
  action: string;
  busy: boolean;
  error: Error | null;
  onSave: (name: string) => void;
  onClose: () => void;
}

export function NameDialog({ suggested, action, busy, error, onSave, onClose }: NameDialogProps) {
  const [text, setText] = useState(suggested);
  const name = text.trim();
  const { definitions } = useDefinitions("transforms");
  const isTaken =
    !busy && ["new", ...definitions.map((other) => other.name.toLowerCase())].includes(name.toLowerCase());
  const canSave = name !== "" && !isTaken;
  return (
    <Dialog
      title="Name the transform"
      onClose={onClose}
      onSubmit={() => canSave && onSave(name)}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={busy} disabled={!canSave}>
            {action}
          </Button>
        </>
      }
    >
      <FormField
        label="Name"
        hint="It is added to tarn.yaml, with its graph in the folder graphs."
        error={isTaken && "That name is taken. Choose another."}
      >
        <Input value={text} onChange={setText} />
      </FormField>
      <ErrorNotice error={error} />
    </Dialog>
  );
}
