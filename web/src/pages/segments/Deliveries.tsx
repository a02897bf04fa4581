import { useMutation } from "@tanstack/react-query";
import { Send } from "lucide-react";
import { useState, type ReactNode } from "react";
import { api, ApiError, queryClient, useApi, type ObjectStatus } from "@/api";
import { capitalize, plural } from "@/format";
import { Ago, Button, Card, Confirm, ErrorNotice, Loaded, Notice, Pager, Table, toast, Value } from "@/ui";

const limit = 20;

const refresh = () => queryClient.invalidateQueries({ predicate: (query) => query.meta?.live === true });

/** Sends what waits and what was set aside, and tells what came of it. */
function useResend(name: string) {
  return useMutation({
    mutationFn: async () => {
      const [step] = (await api("POST /runs/refused/{name}", { path: { name } })).steps ?? [];
      if (step?.mode === "failed") throw new ApiError(422, step.reason);
      toast(`${capitalize(step?.reason ?? "")}.`, step?.rejected ? "warn" : "ok");
    },
    onSettled: refresh,
  });
}

/** What a saved activation or action has not got through: the changes that wait, and the records that were refused. */
export function Deliveries({ status }: { status: ObjectStatus | undefined }) {
  const name = `${status?.kind}.${status?.name}`;
  const resend = useResend(name);
  const failed = status?.state === "failed";
  const { data } = useApi(
    "GET /runs/refused/{name}",
    { path: { name }, query: { limit: 1 } },
    { enabled: failed && !!status.backlog },
  );
  if (!status) return null;
  const send = (label: string) => (
    <Button small icon={Send} busy={resend.isPending} onClick={() => resend.mutate()}>
      {label}
    </Button>
  );
  return (
    <>
      {!!status.backlog && (
        <Notice tone="warn" action={!status.held && send("Send now")}>
          {plural(status.backlog, "change waits", "changes wait")} to be sent.
          {failed && data?.warnings?.map((warning) => ` ${capitalize(warning)}`)}
        </Notice>
      )}
      {!!(status.backlog || status.rejected) && <ErrorNotice error={resend.error} />}
      {!!status.rejected && <Refused name={name} total={status.rejected} resend={send("Send again")} />}
    </>
  );
}

const changes: Record<string, string> = { insert: "Added", update: "Updated", delete: "Removed" };

function Refused({ name, total, resend }: { name: string; total: number; resend: ReactNode }) {
  const [wanted, setOffset] = useState(0);
  const offset = wanted < total ? wanted : 0;
  const query = useApi("GET /runs/refused/{name}", { path: { name }, query: { offset, limit } }, { keep: true });
  const [discarding, setDiscarding] = useState(false);
  const discard = useMutation({
    mutationFn: () => api("DELETE /runs/refused/{name}", { path: { name } }),
    onSuccess: () => setDiscarding(false),
    onSettled: refresh,
  });
  const actions = (
    <>
      <Button small onClick={() => setDiscarding(true)}>
        Discard
      </Button>
      {resend}
    </>
  );
  return (
    <Card title="Set aside" actions={actions} flush>
      <Loaded query={query}>
        {({ fields, rows, more }) => {
          const values = (fields ?? []).slice(1, -2).map((field, i) => ({
            header: field.name,
            cell: (row: unknown[]) => row[i + 1] != null && <Value value={row[i + 1]} field={field} />,
          }));
          return (
            <>
              <Table<unknown[]>
                label="Refused records"
                items={rows ?? []}
                columns={[
                  { header: "Change", cell: (row) => changes[String(row[0])] },
                  ...values.slice(0, 1),
                  {
                    header: "Reason",
                    wrap: true,
                    cell: (row) => <div className="refusal-reason">{capitalize(String(row.at(-2)))}</div>,
                  },
                  { header: "Refused", cell: (row) => <Ago time={String(row.at(-1))} /> },
                  ...values.slice(1),
                ]}
              />
              {total > limit && (
                <Pager {...{ offset, limit, more, total }} shown={rows?.length ?? 0} onChange={setOffset} />
              )}
            </>
          );
        }}
      </Loaded>
      {discarding && (
        <Confirm
          title={`Discard ${plural(total, "record", "records")}?`}
          action="Discard"
          busy={discard.isPending}
          onClose={() => setDiscarding(false)}
          onConfirm={() => discard.mutate()}
        >
          <p>They are not sent again unless they change. Anyone whose removal was refused stays at the destination.</p>
          <ErrorNotice error={discard.error} />
        </Confirm>
      )}
    </Card>
  );
}
