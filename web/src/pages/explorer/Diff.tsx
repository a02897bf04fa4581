import { useInfiniteQuery } from "@tanstack/react-query";
import { api, toJSON, type Schemas } from "@/api";
import { formatCount, isNumeric, plural } from "@/format";
import { Badge, Button, Empty, ErrorState, Loading, Table, Value, type Column } from "@/ui";
import type { Described } from "./sql";

interface Change {
  before?: unknown[];
  after?: unknown[];
}

/** Pairs an update's two rows. One whose second row is on the next page waits for it. */
function changesOf(feed: unknown[][]): Change[] {
  return feed.flatMap((row, index): Change[] => {
    if (row[1] === "update_preimage") return [];
    if (row[1] === "update_postimage") return [{ before: feed[index - 1], after: row }];
    return [row[1] === "delete" ? { before: row } : { after: row }];
  });
}

function ChangeBadge({ before, after }: Change) {
  if (before && after) return <Badge tone="warn">Updated</Badge>;
  return after ? <Badge tone="ok">Inserted</Badge> : <Badge tone="danger">Deleted</Badge>;
}

/** What one version changed, with each updated value beside the one that it replaced. */
export function Diff({ object, version }: { object: Described; version: Schemas["ObjectVersion"] }) {
  const total = version.inserted + version.updated + version.deleted;
  const feed = useInfiniteQuery({
    queryKey: ["diff", object.name, version],
    queryFn: ({ pageParam: cursor, signal }) =>
      api(
        "GET /objects/{object}/changes",
        { path: { object: object.name }, query: { since: version.version - 1, cursor, limit: 100 } },
        signal,
      ),
    initialPageParam: "",
    getNextPageParam: (page) => (page.more ? page.cursor : undefined),
    enabled: total > 0,
    staleTime: Infinity,
  });
  if (total === 0)
    return <Empty title="No row changed">This version changed only the object's fields or settings.</Empty>;
  if (feed.error) return <ErrorState error={feed.error} retry={feed.refetch} />;
  if (!feed.data) return <Loading />;
  const changes = changesOf(
    feed.data.pages.flatMap((page) => page.rows ?? []).filter((row) => row[0] === version.version),
  );
  const columns = (feed.data.pages[0]?.fields ?? []).map((field, column): Column<Change> => ({
    header: field.name,
    right: isNumeric(field.type),
    cell: ({ before, after }) => {
      const [old, now] = [before, after].map((row) => row && <Value value={row[column]} field={field} />);
      if (!before || !after) return now ?? <span className="muted">{old}</span>;
      return toJSON(before[column]) === toJSON(after[column]) ? (
        now
      ) : (
        <span className="diff-pair">
          <del>{old}</del>
          <ins>{now}</ins>
        </span>
      );
    },
  }));
  return (
    <>
      <Table
        label="Changes"
        items={changes}
        columns={[{ header: "Change", width: 96, cell: ChangeBadge }, ...columns.slice(2)]}
      />
      <div className="pager row">
        <span className="muted num">
          {formatCount(changes.length)} of {plural(total, "change")}
        </span>
        {changes.length < total && feed.hasNextPage && (
          <Button small busy={feed.isFetchingNextPage} onClick={() => void feed.fetchNextPage()}>
            Show more
          </Button>
        )}
      </div>
    </>
  );
}
