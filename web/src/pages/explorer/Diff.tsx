import { useInfiniteQuery } from "@tanstack/react-query";
import { api, type Schemas } from "@/api";
import { formatCount, plural } from "@/format";
import { Button, Changes, changesOf, Empty, ErrorState, Loading } from "@/ui";
import type { Described } from "./sql";

/** What one version changed. */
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
  const rows = feed.data.pages.flatMap((page) => page.rows ?? []).filter((row) => row[0] === version.version);
  const changes = changesOf(rows.map((row) => row.slice(1)));
  return (
    <>
      <Changes fields={feed.data.pages[0]?.fields?.slice(2) ?? []} keyFields={object.key} changes={changes} />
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
