import { LoaderCircle } from "lucide-react";
import { Link } from "react-router";
import { useApi, type ObjectStatus } from "@/api";
import { useMappedObjects, useStatusOf } from "@/authoring/model";
import type { Draft } from "@/authoring/useDraft";
import { formatCount, formatPercent, plural } from "@/format";
import { exploreLink } from "@/links";
import { Ago, Badge, Card, classes, DataTable, ErrorNotice, Notice, RunButton } from "@/ui";

type Check = Draft<unknown>["check"];

/** Computes a segment or an activation as it is edited, and again whenever mapped data commits. */
export function useLivePreview(check: Check, ready: boolean, sample: { limit: number; members?: boolean }) {
  const route = "POST /definitions/{section}/{name}/preview";
  const options = { enabled: check.passed && ready, keep: true, live: useMappedObjects() };
  const counted = useApi(route, { ...check.input, query: { count: true } }, options);
  const rows = useApi(route, { ...check.input, query: sample }, options);
  const failed = check.idle || check.faulty || counted.isError;
  return {
    count: failed ? undefined : (counted.data?.rows?.[0]?.[0] as number | undefined),
    sample: failed ? undefined : rows.data,
    error: check.faulty ? null : counted.error,
    busy: ready && !failed && (check.behind || counted.isFetching),
  };
}

interface LiveCountProps {
  check: Check;
  of: string;
  unfinished: number;
  saved: ObjectStatus | undefined;
  dirty: boolean;
}

export function LiveCount({ check, of, unfinished, saved, dirty }: LiveCountProps) {
  const everyone = useStatusOf()("model", of);
  const built = of === "" || (everyone?.version ?? 0) > 0;
  const { count, sample, error, busy } = useLivePreview(check, built, { limit: 10, members: true });
  const share = count !== undefined && everyone?.rows ? Math.min(1, count / everyone.rows) : undefined;
  // Ids say least about who someone is, so they go last.
  const keyParts = sample?.fields?.[1]?.name.startsWith("KQ_") ? 2 : 1;
  const idLast = <T,>(items: T[]) => [...items.slice(keyParts), ...items.slice(0, keyParts)];
  return (
    <div className="count-panel stack">
      <Card
        title="Members"
        actions={
          busy ? (
            <LoaderCircle className="spin muted" aria-hidden data-loading />
          ) : (
            count !== undefined && (
              <Badge tone="ok" title="Counted again whenever data arrives">
                Live
              </Badge>
            )
          )
        }
      >
        <div className="stack tight">
          <output className={classes("count-value num", busy && "muted")} aria-label="Members now">
            {count === undefined ? "–" : formatCount(count)}
          </output>
          {share !== undefined && (
            <>
              <div className="count-bar">
                <span style={{ width: `${share * 100}%` }} />
              </div>
              <p className="muted">
                {formatPercent(share)} of {formatCount(everyone?.rows ?? 0)} in {of}
              </p>
            </>
          )}
        </div>
        {everyone && !built && <Notice action={<RunButton small names={[of]} />}>{of} has not been built yet.</Notice>}
        {check.faulty && <p className="muted">Fix what is marked in red to see the count.</p>}
        {unfinished > 0 && (
          <p className="muted">
            {plural(unfinished, "unfinished criterion is", "unfinished criteria are")} not counted.
          </p>
        )}
        <ErrorNotice error={error} />
        {saved?.object && saved.version > 0 && (
          <p className="muted small">
            {dirty ? "As saved, it has" : "Stored:"}{" "}
            <Link to={exploreLink(saved.object)}>{plural(saved.rows, "member")}</Link>, changed{" "}
            <Ago time={saved.updated_at} />.
          </p>
        )}
      </Card>
      {sample && (
        <Card title="Some of them" flush>
          <DataTable
            label="Some members"
            page={{ fields: idLast(sample.fields ?? []), rows: (sample.rows ?? []).map(idLast) }}
            empty="Nobody meets these criteria now."
          />
        </Card>
      )}
    </div>
  );
}
