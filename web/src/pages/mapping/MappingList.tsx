import { ArrowRightLeft, Plus } from "lucide-react";
import { Link } from "react-router";
import { useDefinitions, useObjects, type Definition } from "@/api";
import { useModel, useStatusOf } from "@/authoring/model";
import { named, sameName } from "@/authoring/names";
import { describeSchedule } from "@/authoring/schedule";
import { asSettings, asText } from "@/authoring/settings";
import { formatCount } from "@/format";
import { editLink, exploreLink } from "@/links";
import { Badge, Card, Empty, LinkButton, Loaded, Page, StateBadge, Table } from "@/ui";
import { mappingsTo, scheduledAmong } from "./schedule";

const setting =
  (key: string) =>
  ({ settings }: Definition) =>
    asText(asSettings(settings)[key]);

export function MappingList() {
  const { query, definitions } = useDefinitions("mappings");
  const lake = useObjects();
  const statusOf = useStatusOf();
  const filled = useModel().objects.filter((object) => object.filled);
  const sources = lake.objects.filter(({ layer }) => layer === "lake");
  const unmapped = sources.filter(
    ({ name }) => !definitions.some((mapping) => sameName(setting("from")(mapping), name)),
  );
  const status = (mapping: Definition) => statusOf("model", setting("to")(mapping));
  const runs = (mapping: Definition) => {
    const governing = scheduledAmong(mappingsTo(definitions, setting("to")(mapping))) ?? mapping;
    return describeSchedule(governing.settings) + (governing === mapping ? "" : `, with ${governing.name}`);
  };
  const none =
    sources.length === 0 ? (
      <Empty
        icon={ArrowRightLeft}
        title="There is nothing to map yet"
        action={
          <LinkButton variant="primary" to="/streams">
            Add a stream
          </LinkButton>
        }
      >
        Load some data first. Then map it to objects such as Individual and SalesOrder.
      </Empty>
    ) : (
      <Empty icon={ArrowRightLeft} title="No mappings yet">
        Identity and segments see only the data model. Pick an object below, and Tarn suggests how its fields fit.
      </Empty>
    );
  const lists = () => (
    <>
      {definitions.length === 0 ? (
        none
      ) : (
        <Card title="Mappings" flush>
          <Table
            label="Mappings"
            items={definitions}
            itemKey={({ name }) => name}
            columns={[
              {
                header: "Mapping",
                wrap: true,
                cell: (mapping) => <Link to={editLink(mapping) ?? ""}>{mapping.name}</Link>,
              },
              { header: "From", wrap: true, cell: setting("from") },
              { header: "To", wrap: true, cell: setting("to") },
              {
                header: "Fields",
                right: true,
                cell: ({ settings }) => Object.keys(asSettings(asSettings(settings).fields)).length,
              },
              { header: "Runs", wrap: true, cell: runs },
              {
                header: "State",
                cell: (mapping) => (
                  <StateBadge state={status(mapping)?.state ?? "not built"} title={status(mapping)?.detail} />
                ),
              },
            ]}
          />
        </Card>
      )}
      <div className="mapping-lists">
        {filled.length > 0 && (
          <Card title="Data model" flush>
            <Table
              label="Data model"
              items={filled}
              itemKey={({ name }) => name}
              columns={[
                {
                  header: "Object",
                  wrap: true,
                  cell: ({ name, standard, mappable }) => (
                    <span className="row wrap">
                      <Link to={exploreLink(`model.${name}`)}>{name}</Link>
                      {!standard && <Badge>{mappable ? "Custom" : "Derived"}</Badge>}
                    </span>
                  ),
                },
                { header: "Rows", right: true, cell: ({ name }) => formatCount(statusOf("model", name)?.rows ?? 0) },
                {
                  header: "Refers to",
                  wrap: true,
                  cell: (object) =>
                    [...new Set((object.fields ?? []).flatMap((field) => (field.filled && field.references) || []))]
                      .filter((name) => named(filled, name))
                      .join(", "),
                },
              ]}
            />
          </Card>
        )}
        {unmapped.length > 0 && (
          <Card title="Not mapped" flush>
            <Table
              label="Objects that are not mapped"
              items={unmapped}
              itemKey={({ name }) => name}
              columns={[
                { header: "Object", wrap: true, cell: ({ name }) => <Link to={exploreLink(name)}>{name}</Link> },
                { header: "Rows", right: true, cell: ({ name }) => formatCount(statusOf("lake", name)?.rows ?? 0) },
                {
                  header: "Map",
                  quiet: true,
                  right: true,
                  cell: ({ name }) => (
                    <LinkButton small aria-label={`Map ${name}`} to={`/mapping/new?from=${encodeURIComponent(name)}`}>
                      Map
                    </LinkButton>
                  ),
                },
              ]}
            />
          </Card>
        )}
      </div>
    </>
  );
  return (
    <Page
      title="Mapping"
      actions={
        sources.length > 0 && (
          <LinkButton variant="primary" icon={Plus} to="/mapping/new">
            New mapping
          </LinkButton>
        )
      }
    >
      <Loaded query={query}>{() => <Loaded query={lake.query}>{lists}</Loaded>}</Loaded>
    </Page>
  );
}
