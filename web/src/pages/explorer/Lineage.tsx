import "./lineage.css";
import { Link, useSearchParams } from "react-router";
import { useApi, type Schemas } from "@/api";
import { exploreLink } from "@/links";
import { Card, FormField, Loaded, Select } from "@/ui";

type Field = Schemas["LineageField"];
type FieldLink = Schemas["LineageLink"];

interface Branch {
  field: Field;
  kind: string;
  beyond: Branch[];
}

const idOf = ({ object, field }: Field) => `${object}.${field}`.toLowerCase();

/** What lies beyond a field is shown only where the tree first meets it. */
function branchesOf(root: Field, links: FieldLink[], far: "from" | "to", seen = new Set<string>()): Branch[] {
  if (seen.has(idOf(root))) return [];
  seen.add(idOf(root));
  return links
    .filter((link) => idOf(far === "from" ? link.to : link.from) === idOf(root))
    .map((link) => ({ field: link[far], kind: link.kind, beyond: branchesOf(link[far], links, far, seen) }));
}

function FieldName({ object, field }: Field) {
  if (object.startsWith("source.")) return <span>the source’s column {field}</span>;
  const search = new URLSearchParams({ tab: "lineage", field });
  return (
    <Link to={`${exploreLink(object)}?${search}`}>
      {object}.<strong>{field}</strong>
    </Link>
  );
}

function Tree({ branches }: { branches: Branch[] }) {
  return (
    <ul className="lineage-tree">
      {branches.map(({ field, kind, beyond }) => (
        <li key={idOf(field) + kind}>
          <FieldName {...field} /> <span className="muted small">{kind}</span>
          {beyond.length > 0 && <Tree branches={beyond} />}
        </li>
      ))}
    </ul>
  );
}

function Side({ title, branches, none }: { title: string; branches: Branch[]; none: string }) {
  return (
    <Card title={title}>{branches.length > 0 ? <Tree branches={branches} /> : <p className="muted">{none}</p>}</Card>
  );
}

export function Lineage({ object }: { object: Schemas["Description"] }) {
  const [search, setSearch] = useSearchParams();
  const names = (object.fields ?? []).map(({ name }) => name);
  const field = search.get("field") ?? names[0];
  const input = { path: { object: object.name }, query: { field } };
  const query = useApi("GET /objects/{object}/lineage", input, { live: "definitions" });
  const choose = (name: string) => setSearch({ ...Object.fromEntries(search), field: name }, { replace: true });
  return (
    <div className="stack pad scroll">
      <FormField
        label="Field"
        hint="A field that only decides which rows there are, in a filter or a join, makes no link."
      >
        <Select className="lineage-field" value={field} options={names} onChange={choose} />
      </FormField>
      <Loaded query={query}>
        {({ fields }) =>
          fields?.map((traced) => (
            <div key={traced.field} className="lineage-sides">
              <Side title="Comes from" branches={branchesOf(traced, traced.up ?? [], "from")} none="No other field." />
              <Side title="Goes to" branches={branchesOf(traced, traced.down ?? [], "to")} none="No other field." />
            </div>
          ))
        }
      </Loaded>
    </div>
  );
}
