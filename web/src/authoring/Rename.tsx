import { useMutation } from "@tanstack/react-query";
import { PencilLine } from "lucide-react";
import { useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { api, queryClient, reloadDefinitions, useDefinitions, type Definition, type Section } from "@/api";
import { editLink } from "@/links";
import { Button, Dialog, ErrorNotice, FormField, IconButton, Input, toast } from "@/ui";
import { nameFault } from "./names";
import { asSettings } from "./settings";

interface RenameProps {
  definition: Pick<Definition, "section" | "name" | "settings" | "revision">;
  /** The page has edits that are not saved. */
  dirty?: boolean;
  small?: boolean;
}

/** Renames a definition of any kind. On that definition's own page, it then goes to the new address. */
export function RenameButton({ definition, dirty, small }: RenameProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton
        small={small}
        label={`Rename ${definition.name}`}
        icon={PencilLine}
        onClick={() => (dirty ? toast("Save or undo your changes, and then rename it.", "warn") : setOpen(true))}
      />
      {isOpen && <RenameDialog definition={definition} onClose={() => setOpen(false)} />}
    </>
  );
}

function consequences({ section, settings }: RenameProps["definition"]): string {
  if (["mappings", "checks", "alerts", "tests"].includes(section)) return "Nothing is stored under its name.";
  if (["activations", "actions"].includes(section))
    return "It goes on where it was, and sends nothing twice. What it sends will carry the new name.";
  if (section === "identity" || "graph" in asSettings(settings) || "target" in asSettings(settings))
    return "The objects that it writes keep their names and rows.";
  return "Its rows and versions are kept, and the definitions that read it are changed to the new name. Queries from other programs are not.";
}

function RenameDialog({ definition, onClose }: RenameProps & { onClose: () => void }) {
  const { name, revision } = definition;
  const section = definition.section as Section;
  const [to, setTo] = useState(name);
  const [others] = useState(useDefinitions(section).definitions.filter((other) => other.name !== name));
  const { pathname, search } = useLocation();
  const navigate = useNavigate();
  const rename = useMutation({
    mutationFn: () =>
      api("POST /definitions/{section}/{name}/rename", { path: { section, name }, body: { to, revision } }),
    onSuccess: async ({ definition: renamed, followed }) => {
      const also = followed?.length ? ` Also changed: ${followed.map((other) => other.name).join(", ")}.` : "";
      toast(`Renamed ${name} to ${to}.${also}`);
      const [old, now] = [editLink({ ...renamed, name }), editLink(renamed)];
      if (now && old && `${pathname}/`.toLowerCase().startsWith(`${old}/`.toLowerCase())) {
        // Both pages find their definition while the one gives way to the other.
        queryClient.setQueriesData<{ definitions: Definition[] }>({ queryKey: ["GET /definitions"] }, (list) => ({
          definitions: [...(list?.definitions ?? []), renamed],
        }));
        await navigate(now + pathname.slice(old.length) + search, { replace: true, flushSync: true });
      }
      queryClient.removeQueries({ type: "inactive" }); // some would ask for the old name
      await reloadDefinitions();
      onClose();
    },
  });
  const fault = nameFault(to, others);
  return (
    <Dialog
      title={`Rename ${name}`}
      onClose={onClose}
      onSubmit={() => rename.mutate()}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={rename.isPending} disabled={to === name || !!fault}>
            Rename
          </Button>
        </>
      }
    >
      <FormField label="New name" hint={consequences(definition)} error={to !== name && fault}>
        <Input value={to} onChange={setTo} />
      </FormField>
      <ErrorNotice error={rename.error} />
    </Dialog>
  );
}
