import { ListChecks, Plus } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "react-router";
import { toJSON, useApi, useDefinitions, useStatus, type ObjectStatus, type Schemas } from "@/api";
import { asSettings } from "@/authoring/settings";
import { capitalize, formatCount } from "@/format";
import { exploreLink } from "@/links";
import {
  Badge,
  Card,
  DataTable,
  Empty,
  ForAdmins,
  HeldNotice,
  LinkButton,
  Loaded,
  Notice,
  Page,
  Pager,
  Table,
} from "@/ui";

type Check = Schemas["CheckResult"] & { status: ObjectStatus; rule: string };

const limit = 50;
const tones = { failed: "danger", pending: "neutral", passed: "ok" } as const;
const worstFirst = Object.keys(tones);

const holds = ({ name, status }: Check) => !!status.hold?.checks?.some(({ check }) => check === name);

/** A check's settings, but for those that the table has columns for. */
function ruleOf(settings: unknown): string {
  const { object: _object, on_fail: _onFail, description: _description, ...rule } = asSettings(settings);
  return Object.entries(rule)
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : toJSON(value)}`)
    .join("; ");
}

function Offending({ check }: { check: Check }) {
  const [offset, setOffset] = useState(0);
  const rows = useApi(
    "GET /checks/{name}/rows",
    { path: { name: check.name }, query: { offset, limit } },
    { keep: true },
  );
  return (
    <Card title={`Stored rows that fail “${check.name}”`} flush>
      <Loaded query={rows}>
        {(page) => (
          <>
            <DataTable
              label="Offending rows"
              page={page}
              empty={holds(check) ? "None. The change that fails it is held." : "None."}
            />
            {(page.more || offset > 0) && (
              <Pager
                offset={offset}
                limit={limit}
                shown={page.rows?.length ?? 0}
                more={page.more}
                onChange={setOffset}
              />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Chosen({ check, hasRows }: { check: Check; hasRows: boolean }) {
  return (
    <>
      {holds(check) && <HeldNotice status={check.status} />}
      {!hasRows && check.status.late && <Notice tone="warn">{capitalize(check.status.late)}.</Notice>}
      {check.on_fail === "reject" && (
        <Notice>
          New rows that fail it go to{" "}
          <Link to={`/streams/${encodeURIComponent(check.status.name)}`}>the stream’s rejects</Link>.
        </Notice>
      )}
      {hasRows && check.outcome !== "pending" && <Offending key={check.name} check={check} />}
    </>
  );
}

export default function ChecksPage() {
  const query = useStatus();
  const { definitions } = useDefinitions("checks");
  const [search] = useSearchParams();
  const settingsOf = (name: string) => asSettings(definitions.find((d) => d.name === name)?.settings);
  const checks = (query.data?.objects ?? [])
    .flatMap((status) =>
      (status.checks ?? []).map((check): Check => ({ ...check, status, rule: ruleOf(settingsOf(check.name)) })),
    )
    .toSorted((a, b) => worstFirst.indexOf(a.outcome) - worstFirst.indexOf(b.outcome));
  const chosen = checks.find(({ name }) => name === search.get("check")) ?? checks[0];
  return (
    <Page
      title="Checks"
      about="What must be true of each object"
      actions={
        <ForAdmins>
          <LinkButton variant="primary" icon={Plus} to="/checks/new">
            New check
          </LinkButton>
        </ForAdmins>
      }
    >
      <Loaded query={query}>
        {() =>
          !chosen ? (
            <Empty icon={ListChecks} title="There are no checks">
              A check is judged before each change commits. It can hold a change that fails it, warn, or reject the
              rows.
            </Empty>
          ) : (
            <>
              <Card flush className="long-list">
                <Table
                  label="Checks"
                  items={checks}
                  itemKey={({ name }) => name}
                  columns={[
                    {
                      header: "Check",
                      wrap: true,
                      cell: (check) => (
                        <Link replace to={`?check=${encodeURIComponent(check.name)}`} aria-current={check === chosen}>
                          {check === chosen ? <strong>{check.name}</strong> : check.name}
                        </Link>
                      ),
                    },
                    {
                      header: "Result",
                      cell: ({ outcome }) => <Badge tone={tones[outcome]}>{capitalize(outcome)}</Badge>,
                    },
                    { header: "Offending", right: true, cell: ({ rows }) => formatCount(rows) },
                    {
                      header: "Object",
                      wrap: true,
                      cell: ({ object }) => <Link to={exploreLink(object)}>{object}</Link>,
                    },
                    { header: "Rule", wrap: true, cell: ({ rule }) => <span className="mono">{rule}</span> },
                    { header: "On failure", cell: ({ on_fail }) => on_fail ?? "late" },
                    {
                      header: "Edit",
                      quiet: true,
                      cell: ({ name }) => (
                        <ForAdmins>
                          <Link to={`/checks/edit/${encodeURIComponent(name)}`} aria-label={`Edit ${name}`}>
                            Edit
                          </Link>
                        </ForAdmins>
                      ),
                    },
                  ]}
                />
              </Card>
              <Chosen
                check={chosen}
                hasRows={
                  !!chosen.on_fail && !["max_added", "max_removed"].some((key) => key in settingsOf(chosen.name))
                }
              />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
