import { ChevronDown, ChevronRight, Plus } from "lucide-react";
import { useState } from "react";
import { NavLink } from "react-router";
import { useDefinitions, useObjects, type LakeObject } from "@/api";
import { sqlName, sqlObject } from "@/authoring/names";
import { asSettings } from "@/authoring/settings";
import { editLink } from "@/links";
import { ForAdmins, IconButton, Input, LinkButton, Loaded, Tabs } from "@/ui";

const tabs = [
  { id: "objects", label: "Objects" },
  { id: "saved", label: "Saved SQL" },
] as const;
const layers = { lake: "Lake", model: "Model", insight: "Insights", segment: "Segments", activation: "Activations" };

/** What a query can read, and the SQL that the project has. */
export function Library({ onInsert }: { onInsert: (text: string) => void }) {
  const [tab, setTab] = useState<"objects" | "saved">("objects");
  const [search, setSearch] = useState("");
  const matches = ({ name }: { name: string }) => name.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <aside className="sql-library" aria-label="Library">
      <ForAdmins>
        <Tabs label="Library" tabs={tabs} value={tab} onChange={setTab} />
      </ForAdmins>
      <div className="sql-search">
        <Input type="search" aria-label="Search the library" placeholder="Search" value={search} onChange={setSearch} />
      </div>
      <div className="sql-list grow scroll">
        {tab === "objects" ? <Objects matches={matches} onInsert={onInsert} /> : <Saved matches={matches} />}
      </div>
    </aside>
  );
}

interface ListProps {
  matches: (item: { name: string }) => boolean;
}

function Objects({ matches, onInsert }: ListProps & { onInsert: (text: string) => void }) {
  const { query, objects } = useObjects();
  const found = objects.filter((object) => matches(object) || object.fields.some(matches));
  return (
    <Loaded query={query}>
      {() => (
        <>
          {found.length === 0 && (
            <p className="pad muted">
              {objects.length === 0
                ? "There is no data yet. Add a file under Streams."
                : "No object or field has that name."}
            </p>
          )}
          {Object.entries(layers).map(([layer, title]) => {
            const inLayer = found.filter((object) => object.layer === layer);
            return (
              inLayer.length > 0 && (
                <section key={layer}>
                  <h2>{title}</h2>
                  {inLayer.map((object) => (
                    <ObjectItem key={object.name} object={object} onInsert={onInsert} />
                  ))}
                </section>
              )
            );
          })}
        </>
      )}
    </Loaded>
  );
}

function ObjectItem({ object, onInsert }: { object: LakeObject; onInsert: (text: string) => void }) {
  const [open, setOpen] = useState(false);
  const fields = object.fields.filter(
    ({ name, system }) => !system || (name.startsWith("KQ_") && object.layer !== "lake"),
  );
  return (
    <>
      <div className="sql-object row">
        <IconButton
          small
          label={`Fields of ${object.name}`}
          aria-expanded={open}
          icon={open ? ChevronDown : ChevronRight}
          onClick={() => setOpen(!open)}
        />
        <button
          type="button"
          className="sql-item grow"
          title={`Insert ${object.name}`}
          onClick={() => onInsert(sqlObject(object.name))}
        >
          {object.object}
        </button>
      </div>
      {open &&
        fields.map(({ name, type }) => (
          <button
            key={name}
            type="button"
            className="sql-item sql-field row"
            title={`Insert ${name}`}
            onClick={() => onInsert(sqlName(name))}
          >
            <span className="grow">{name}</span>
            <span className="muted">{type}</span>
          </button>
        ))}
    </>
  );
}

function Saved({ matches }: ListProps) {
  const { query, definitions } = useDefinitions();
  const list = (section: string, title: string, noun: string) => (
    <section>
      <h2>{title}</h2>
      {definitions
        .filter((d) => d.section === section && !("graph" in asSettings(d.settings)) && matches(d))
        .map((definition) => (
          <NavLink
            key={definition.name}
            className="sql-item"

            to={editLink(definition) ?? ""}
          >
            {definition.name}
          </NavLink>
        ))}
      <LinkButton small variant="ghost" icon={Plus} to={`/sql/${section}`}>
        New {noun}
      </LinkButton>
      {section === "transforms" && (
        <LinkButton small variant="ghost" icon={Plus} to="/sql/transforms?type=streaming">
          New streaming transform
        </LinkButton>
      )}
    </section>
  );
  return (
    <Loaded query={query}>
      {() => (
        <>
          {list("transforms", "Transforms", "transform")}
          {list("insights", "Insights", "insight")}
        </>
      )}
    </Loaded>
  );
}
