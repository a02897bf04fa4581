import { useMutation } from "@tanstack/react-query";
import { GitBranch, Play } from "lucide-react";
import { useState } from "react";
import { Link, Route, Routes, useNavigate, useParams } from "react-router";
import { api, useApi } from "@/api";
import { Ago, Badge, Button, Card, Confirm, Empty, ErrorNotice, Loaded, Page, Table } from "@/ui";
import { branchLink, discard, nameOf, promotion, refreshBranches, useBranchReport, usePromote } from "./branch";
import { BranchDiff } from "./BranchDiff";

const back = { to: "/branches", label: "Branches" };

const useBranches = () => useApi("GET /branches", {}, { live: false });

function BranchList() {
  return (
    <Page title="Branches" about="Edits that are tried on a copy of the data">
      <Loaded query={useBranches()}>
        {({ branches }) =>
          !branches?.length ? (
            <Empty icon={GitBranch} title="There are no branches">
              Edit a definition, and choose Try on a branch in place of Save. You see the rows and members that it gains
              and loses before anything changes.
            </Empty>
          ) : (
            <Card flush>
              <Table
                label="Branches"
                items={branches}
                itemKey={({ id }) => id}
                columns={[
                  {
                    header: "Name",
                    wrap: true,
                    cell: (branch) => <Link to={branchLink(branch.id)}>{nameOf(branch)}</Link>,
                  },
                  { header: "Made", cell: ({ created }) => <Ago time={created} /> },
                  {
                    header: "Folder",
                    wrap: true,
                    cell: ({ dir, gone }) => (
                      <>
                        <span className="mono muted">{dir}</span> {gone && <Badge tone="warn">Not there</Badge>}
                      </>
                    ),
                  },
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function BranchPage() {
  const { id = "" } = useParams();
  const navigate = useNavigate();
  const branch = useBranches().data?.branches?.find((other) => other.id === id);
  const report = useBranchReport(id);
  const [asked, setAsked] = useState<"promote" | "discard">();
  const leave = () => void navigate(back.to);
  const promote = usePromote(leave);
  const drop = useMutation({ mutationFn: () => discard(id), onSuccess: leave });
  const run = useMutation({
    mutationFn: () => api("POST /branches/{id}/run", { path: { id } }),
    onSuccess: refreshBranches,
  });
  const actions = (
    <>
      <Button onClick={() => setAsked("discard")}>Discard</Button>
      <Button icon={Play} busy={run.isPending} onClick={() => run.mutate()}>
        Run
      </Button>
      <Button {...promotion(report.data)} onClick={() => setAsked("promote")} />
    </>
  );
  const close = () => setAsked(undefined);
  return (
    <Page
      title={branch ? nameOf(branch) : "Branch"}
      back={back}
      about={branch && <Ago time={branch.created} />}
      actions={actions}
    >
      <ErrorNotice error={run.error} />
      <Loaded query={report}>{(found) => <BranchDiff id={id} report={found} />}</Loaded>
      {asked === "promote" && (
        <Confirm
          title="Promote this branch?"
          action="Promote"
          busy={promote.isPending}
          onConfirm={() => promote.mutate({ id, force: !!report.data?.stopped })}
          onClose={close}
        >
          <p>
            The project takes {report.data?.edits?.join(", ")}, builds from its own rows, and sends what changes. The
            branch is dropped.
          </p>
          <ErrorNotice error={promote.error} />
        </Confirm>
      )}
      {asked === "discard" && (
        <Confirm
          title="Discard this branch?"
          action="Discard"
          busy={drop.isPending}
          onConfirm={() => drop.mutate()}
          onClose={close}
        >
          <p>
            Its rows go, and its edits too unless you chose its folder with <code>tarn branch</code>. The project stays
            as it is.
          </p>
          <ErrorNotice error={drop.error} />
        </Confirm>
      )}
    </Page>
  );
}

export default function BranchesPage() {
  return (
    <Routes>
      <Route index element={<BranchList />} />
      <Route path=":id" element={<BranchPage />} />
    </Routes>
  );
}
