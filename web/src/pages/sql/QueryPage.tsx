import { ChartColumn, Play, Square, Workflow } from "lucide-react";
import { useEffect, useState } from "react";
import { useSearchParams } from "react-router";
import { useApi } from "@/api";
import { Button, ForAdmins, LinkButton, Page, Pager, useDebounced } from "@/ui";
import { pageRows, Results } from "./Results";
import { Workbench } from "./Workbench";

const storageKey = "tarn.query";

export function QueryPage() {
  const [search] = useSearchParams();
  const [sql, setSQL] = useState(() => search.get("q") ?? sessionStorage.getItem(storageKey) ?? "");
  const [ran, setRan] = useState({ sql: "", offset: 0 });
  useEffect(() => sessionStorage.setItem(storageKey, sql), [sql]);

  const typed = useDebounced(sql);
  const blank = sql.trim() === "";
  const check = useApi("POST /query/check", { body: { sql: typed } }, { enabled: typed.trim() !== "" });
  const problems = typed === sql ? (check.data?.problems ?? []) : [];
  const result = useApi(
    "POST /query",
    { query: { offset: ran.offset, limit: pageRows }, body: { sql: ran.sql } },
    { enabled: ran.sql !== "", live: false },
  );
  const run = () => {
    if (blank) return;
    if (sql === ran.sql && ran.offset === 0) void result.refetch();
    else setRan({ sql, offset: 0 });
  };

  const actions = (
    <>
      <ForAdmins>
        {" "}
        <LinkButton icon={Workflow} to="/sql/transforms" state={{ sql }}>
          Save as transform
        </LinkButton>
        <LinkButton icon={ChartColumn} to="/sql/insights" state={{ sql }}>
          Save as insight
        </LinkButton>
      </ForAdmins>
      {result.isFetching ? (
        <Button icon={Square} onClick={() => setRan({ sql: "", offset: 0 })}>
          Cancel
        </Button>
      ) : (
        <Button variant="primary" icon={Play} title="Ctrl+Enter" disabled={blank} onClick={run}>
          Run query
        </Button>
      )}
    </>
  );
  return (
    <Page title="SQL" about="Queries only read. Nothing is kept until you save it." actions={actions} fill>
      <Workbench
        sql={sql}
        onChange={setSQL}
        onSubmit={run}
        problems={problems.map(({ at, ...problem }) => ({ ...problem, line: at.line, column: at.column }))}
      >
        <Results
          query={result}
          download={{ sql: ran.sql, name: "query" }}
          hint="Write a query, and press Ctrl+Enter. Click a name under Objects to put it in."
        >
          {(page) => (
            <Pager
              offset={ran.offset}
              limit={pageRows}
              shown={page.rows?.length ?? 0}
              more={page.more}
              onChange={(offset) => setRan({ ...ran, offset })}
            />
          )}
        </Results>
      </Workbench>
    </Page>
  );
}
