import { useState } from "react";
import { useRemoveDefinition, useSaveDefinition, type Definition } from "@/api";
import { asSettings, asTexts } from "@/authoring/settings";
import { Button, Dialog, ErrorNotice, FormField, Input, Textarea } from "@/ui";

/** What a role reads and masks. One that does not say reads everything. */
export function listsOf(role: Definition) {
  const { read = "*", mask } = asSettings(role.settings);
  return { read: asTexts(read), mask: asTexts(mask) };
}

const entries = (text: string) =>
  text
    .split(/[\n,]/)
    .map((entry) => entry.trim())
    .filter(Boolean);

export function RoleDialog({ saved, onClose }: { saved?: Definition; onClose: () => void }) {
  const first = saved ? listsOf(saved) : { read: ["model.*", "insight.*"], mask: ["email", "phone"] };
  const [name, setName] = useState(saved?.name ?? "");
  const [read, setRead] = useState(first.read.join("\n"));
  const [mask, setMask] = useState(first.mask.join("\n"));
  const save = useSaveDefinition();
  const remove = useRemoveDefinition();
  const which = { section: "roles", name: name.trim(), revision: saved?.revision } as const;
  const submit = () => {
    const settings = { ...asSettings(saved?.settings), read: entries(read), mask: entries(mask) };
    save.mutate({ ...which, settings }, { onSuccess: onClose });
  };
  const footer = (
    <>
      {saved && (
        <Button variant="danger" busy={remove.isPending} onClick={() => remove.mutate(which, { onSuccess: onClose })}>
          Remove
        </Button>
      )}
      <span className="grow" />
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={save.isPending} disabled={!name.trim() || !entries(read).length}>
        Save
      </Button>
    </>
  );
  return (
    <Dialog title={saved ? `The role ${saved.name}` : "New role"} onClose={onClose} onSubmit={submit} footer={footer}>
      {!saved && (
        <FormField label="Name">
          <Input value={name} onChange={setName} />
        </FormField>
      )}
      <FormField
        label="Reads"
        hint="One object or pattern a line, such as lake.orders or segment.*. A lone * is everything."
      >
        <Textarea className="mono" rows={4} value={read} onChange={setRead} />
      </FormField>
      <FormField
        label="Masks"
        hint="One type or field a line, such as email or Individual.BirthDate. Each reads as null, with its sources and all that is made of it."
      >
        <Textarea className="mono" rows={4} value={mask} onChange={setMask} />
      </FormField>
      {saved && <p className="muted">Once a role is removed, its tokens and sessions read nothing.</p>}
      <ErrorNotice error={save.error ?? remove.error} />
    </Dialog>
  );
}
