import "./explorer.css";
import { Network, Table2 } from "lucide-react";
import { useState } from "react";
import { Link, Navigate, useParams, useSearchParams } from "react-router";
import { useApi, useStatus, type ObjectStatus } from "@/api";
import { formatCompact, plural } from "@/format";
import { stepID } from "@/kinds";
import { exploreLink } from "@/links";
import { Empty, Input, KindIcon, LinkButton, Loaded, Page, RunButton, StateBadge, Tabs } from "@/ui";
import { Lineage } from "./Lineage";
import { Profiles } from "./Profiles";
import { Rows } from "./Rows";
import { Versions } from "./Versions";

type Stored = ObjectStatus & { object: string };

const tabs = [
  { id: "rows", label: "Rows" },
  { id: "columns", label: "Columns" },
  { id: "versions", label: "Versions" },
  { id: "lineage", label: "Lineage" },
] as const;

function ObjectList({ objects, chosen }: { objects: Stored[]; chosen?: Stored }) {
  const [search, setSearch] = useState("");
  const found = objects.filter(({ object }) => object.toLowerCase().includes(search.trim().toLowerCase()));
  return (
    <nav className="explorer-objects" aria-label="Objects">
      <Input
        type="search"
        aria-label="Find an object"
        placeholder="Find an object"
        value={search}
        onChange={setSearch}
      />
      <div className="grow scroll">
        {[...Map.groupBy(found, ({ object }) => object.split(".")[0]!)].map(([layer, members]) => (
          <div key={layer} role="group" aria-label={layer}>
            <div className="sidebar-group">{layer}</div>
            {members.map((status) => (
              <Link
                key={status.object}
                className="row"
                to={exploreLink(status.object)}
                title={status.object}
                aria-current={status === chosen ? "page" : undefined}
              >
                <KindIcon kind={status.kind} />
                <span className="grow breaks">{status.object.slice(layer.length + 1)}</span>
                <span className="muted small num">{formatCompact(status.rows)}</span>
              </Link>
            ))}
          </div>
        ))}
        {found.length === 0 && <p className="pad muted">No object has that name.</p>}
      </div>
    </nav>
  );
}

function ObjectTabs({ object }: { object: string }) {
  const [search, setSearch] = useSearchParams();
  const tab = tabs.find(({ id }) => id === search.get("tab"))?.id ?? "rows";
  const choose = (id: string) =>
    setSearch([...[...search].filter(([key]) => key !== "tab"), ["tab", id]], { replace: true });
  const description = useApi("GET /objects/{object}", { path: { object } }, { live: [object] });
  const Content = { rows: Rows, columns: Profiles, versions: Versions, lineage: Lineage }[tab];
  return (
    <>
      <Tabs label="Views of the object" tabs={tabs} value={tab} onChange={choose} />
      <Loaded query={description}>{(described) => <Content object={described} />}</Loaded>
    </>
  );
}

function Chosen({ status }: { status: Stored | undefined }) {
  if (!status) return <Empty title="There is no such object">Choose one from the list.</Empty>;
  if (status.version > 0) return <ObjectTabs key={status.object} object={status.object} />;
  return (
    <Empty
      icon={Table2}
      title="This object has not been built"
      action={<RunButton variant="primary" names={[status.name]} />}
    >
      {status.detail ?? "Run it to see its rows."}
    </Empty>
  );
}

export default function ExplorerPage() {
  const { object: name } = useParams();
  const status = useStatus();
  const objects = (status.data?.objects ?? []).filter((s): s is Stored => !!s.object);
  const chosen = objects.find(({ object }) =>
    [name, `lake.${name}`].some((n) => n?.toLowerCase() === object.toLowerCase()),
  );
  if (!name && objects[0]) return <Navigate to={exploreLink(objects[0].object)} replace />;
  const about = chosen && (
    <>
      <StateBadge state={chosen.state} title={chosen.detail} />
      <span className="num">{plural(chosen.rows, "row")}</span>
    </>
  );
  const actions = chosen?.kind && (
    <LinkButton icon={Network} to={`/?step=${encodeURIComponent(stepID(chosen))}`}>
      Show on the map
    </LinkButton>
  );
  return (
    <Page title={name ?? "Explorer"} about={about} actions={actions} fill>
      <Loaded query={status}>
        {() =>
          objects.length === 0 ? (
            <Empty
              icon={Table2}
              title="There is nothing to explore yet"
              action={
                <LinkButton variant="primary" to="/streams">
                  Add a stream
                </LinkButton>
              }
            >
              Load a file, and its rows, columns and versions appear here.
            </Empty>
          ) : (
            <div className="explorer grow">
              <ObjectList objects={objects} chosen={chosen} />
              <div className="explorer-object grow">
                <Chosen status={chosen} />
              </div>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
