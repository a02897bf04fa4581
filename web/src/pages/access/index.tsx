import { useMutation } from "@tanstack/react-query";
import { Link2, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, useApi, useDefinitions, type Definition, type Schemas } from "@/api";
import { formatTime } from "@/format";
import { Ago, Button, Card, Confirm, ErrorNotice, IconButton, Loaded, Page, Table } from "@/ui";
import { GrantDialog } from "./GrantDialog";
import { listsOf, RoleDialog } from "./RoleDialog";

type Token = Schemas["AuthToken"];

const kinds: Record<string, string> = { bearer: "Token", session: "Browser session", "sign-in": "Unused link" };

function Revoke({ token, onClose }: { token: Token; onClose: () => void }) {
  const revoke = useMutation({
    mutationFn: () => api("DELETE /tokens/{name}", { path: { name: token.id } }),
    onSuccess: onClose,
  });
  return (
    <Confirm
      title={`Revoke ${token.name}?`}
      action="Revoke"
      busy={revoke.isPending}
      onConfirm={() => revoke.mutate()}
      onClose={onClose}
    >
      <p>Whoever uses it is refused at once{token.kind === "session" && ", even if it is this browser"}.</p>
      <ErrorNotice error={revoke.error} />
    </Confirm>
  );
}

function Tokens({ roles }: { roles: string[] }) {
  const query = useApi("GET /tokens", {}, { live: false });
  const [granting, setGranting] = useState<"token" | "link">();
  const [revoking, setRevoking] = useState<Token>();
  const close = () => {
    setGranting(undefined);
    setRevoking(undefined);
    void query.refetch();
  };
  const actions = (
    <>
      <Button small icon={Link2} onClick={() => setGranting("link")}>
        Sign-in link
      </Button>
      <Button small icon={Plus} onClick={() => setGranting("token")}>
        New token
      </Button>
    </>
  );
  return (
    <Card flush title="Tokens" actions={actions}>
      <Loaded query={query}>
        {({ tokens }) => (
          <Table
            label="Tokens"
            items={tokens ?? []}
            itemKey={({ id }) => id}
            columns={[
              { header: "Name", wrap: true, cell: ({ name }) => name },
              { header: "Kind", cell: ({ kind }) => kinds[kind] },
              { header: "Scopes", cell: ({ scopes }) => scopes?.join(", ") },
              { header: "Role", wrap: true, cell: ({ role }) => role ?? <span className="muted">none</span> },
              { header: "Made", cell: ({ created }) => <Ago time={created} /> },
              { header: "Ends", cell: ({ expires }) => (expires ? formatTime(expires) : "never") },
              {
                header: "Revoke",
                quiet: true,
                right: true,
                cell: (token) => (
                  <IconButton small label={`Revoke ${token.name}`} icon={Trash2} onClick={() => setRevoking(token)} />
                ),
              },
            ]}
          />
        )}
      </Loaded>
      {granting && <GrantDialog kind={granting} roles={roles} onClose={close} />}
      {revoking && <Revoke token={revoking} onClose={close} />}
    </Card>
  );
}

function Roles({ roles }: { roles: Definition[] }) {
  const [editing, setEditing] = useState<Definition | "new">();
  const actions = (
    <Button small icon={Plus} onClick={() => setEditing("new")}>
      New role
    </Button>
  );
  return (
    <Card flush title="Roles" actions={actions}>
      {roles.length === 0 ? (
        <p className="pad muted">
          A role limits the objects that a token or a session reads, and masks fields in them.
        </p>
      ) : (
        <Table
          label="Roles"
          items={roles}
          itemKey={({ name }) => name}
          columns={[
            { header: "Role", wrap: true, cell: ({ name }) => name },
            { header: "Reads", wrap: true, cell: (role) => listsOf(role).read.join(", ") || "nothing" },
            { header: "Masks", wrap: true, cell: (role) => listsOf(role).mask.join(", ") || "nothing" },
            {
              header: "Edit",
              quiet: true,
              right: true,
              cell: (role) => (
                <Button small aria-label={`Edit ${role.name}`} onClick={() => setEditing(role)}>
                  Edit
                </Button>
              ),
            },
          ]}
        />
      )}
      {editing && <RoleDialog saved={editing === "new" ? undefined : editing} onClose={() => setEditing(undefined)} />}
    </Card>
  );
}

export default function AccessPage() {
  const { query, definitions } = useDefinitions("roles");
  return (
    <Page title="Access">
      <Loaded query={query}>{() => <Roles roles={definitions} />}</Loaded>
      <Tokens roles={definitions.map(({ name }) => name)} />
    </Page>
  );
}
