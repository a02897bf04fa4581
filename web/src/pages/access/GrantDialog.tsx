import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "@/api";
import { Button, Dialog, ErrorNotice, FormField, Input, Notice, Select, Textarea } from "@/ui";

const rolePrefix = "role:";
const day = 24 * 60 * 60;

const lifetimes = [
  { value: String(day), label: "A day" },
  { value: String(30 * day), label: "30 days" },
  { value: String(365 * day), label: "A year" },
  { value: "0", label: "Until it is revoked" },
];

interface Props {
  kind: "token" | "link";
  roles: string[];
  onClose: () => void;
}

/** Makes a token or a sign-in link, and shows its secret this once. */
export function GrantDialog({ kind, roles, onClose }: Props) {
  const [name, setName] = useState("");
  const [may, setMay] = useState("");
  const [seconds, setSeconds] = useState(String(365 * day));
  const choices = [
    ...roles.map((role) => ({ value: rolePrefix + role, label: `Read as ${role}` })),
    { value: "query", label: "Read everything" },
    ...(kind === "token" ? [{ value: "ingest", label: "Send rows" }] : []),
    { value: "admin", label: "Do anything" },
  ];
  const grant = useMutation({
    mutationFn: async () => {
      const who = { name: name.trim(), role: may.startsWith(rolePrefix) ? may.slice(rolePrefix.length) : undefined };
      const scope = may === "admin" || may === "ingest" ? may : "query";
      if (kind === "token") {
        return (await api("POST /tokens", { body: { ...who, scopes: [scope], seconds: Number(seconds) } })).token;
      }
      const { code } = await api("POST /tokens/link", { body: { ...who, read_only: scope !== "admin" } });
      return `${location.origin}/signin?code=${code}`;
    },
  });
  const title = kind === "token" ? "New token" : "Sign-in link";
  if (grant.data) {
    return (
      <Dialog title={title} onClose={onClose} footer={<Button onClick={onClose}>Done</Button>}>
        <Notice tone="warn">
          Copy it now: it cannot be shown again.{kind === "link" && " It signs one browser in, within an hour."}
        </Notice>
        <FormField label={kind === "token" ? "Token" : "Link"}>
          <Textarea className="mono" rows={3} readOnly value={grant.data} onFocus={(event) => event.target.select()} />
        </FormField>
      </Dialog>
    );
  }
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={grant.isPending} disabled={!name.trim() || !may}>
        Create
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} onSubmit={() => grant.mutate()} footer={footer}>
      <FormField
        label="Name"
        hint={`What the log calls it${kind === "token" ? ", and the user of a SQL client" : ""}.`}
      >
        <Input value={name} onChange={setName} />
      </FormField>
      <FormField label="May">
        <Select value={may} options={choices} placeholder="Choose" onChange={setMay} />
      </FormField>
      {kind === "token" && (
        <FormField label="Lasts">
          <Select value={seconds} options={lifetimes} onChange={setSeconds} />
        </FormField>
      )}
      <ErrorNotice error={grant.error} />
    </Dialog>
  );
}
