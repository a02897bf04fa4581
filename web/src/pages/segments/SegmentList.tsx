import { Plus, Users } from "lucide-react";
import { Link } from "react-router";
import { useDefinitions, type Definition } from "@/api";
import { useModel, useStatusOf } from "@/authoring/model";
import { sameName } from "@/authoring/names";
import { asSettings, asText } from "@/authoring/settings";
import { formatCount, formatPercent } from "@/format";
import { editLink } from "@/links";
import { Ago, Card, Empty, LinkButton, Loaded, Page, StateBadge, Table } from "@/ui";

export function SegmentList() {
  const { query, definitions } = useDefinitions("segments");
  const activations = useDefinitions("activations").definitions;
  const model = useModel();
  const statusOf = useStatusOf();
  const create = (
    <LinkButton variant="primary" icon={Plus} to="/segments/new">
      New segment
    </LinkButton>
  );
  const of = ({ settings }: Definition) => asText(asSettings(settings).of);
  const status = ({ name }: Definition) => statusOf("segment", name);
  const share = (segment: Definition) => {
    const everyone = statusOf("model", of(segment))?.rows;
    return everyone ? formatPercent((status(segment)?.rows ?? 0) / everyone) : "";
  };
  const sentTo = ({ name }: Definition) => (
    <span className="row">
      {activations
        .filter(({ settings }) => sameName(asText(asSettings(settings).segment), name))
        .map((activation) => (
          <Link key={activation.name} to={editLink(activation) ?? ""}>
            {activation.name}
          </Link>
        ))}
    </span>
  );
  const list = () => {
    if (definitions.length > 0) {
      return (
        <Card flush>
          <Table
            label="Segments"
            items={definitions}
            itemKey={({ name }) => name}
            columns={[
              {
                header: "Segment",
                wrap: true,
                cell: (segment) => <Link to={editLink(segment) ?? ""}>{segment.name}</Link>,
              },
              { header: "Of", cell: of },
              { header: "Members", right: true, cell: (segment) => formatCount(status(segment)?.rows ?? 0) },
              { header: "Share", right: true, cell: share },
              {
                header: "State",
                cell: (segment) => (
                  <StateBadge state={status(segment)?.state ?? "not built"} title={status(segment)?.detail} />
                ),
              },
              { header: "Changed", cell: (segment) => <Ago time={status(segment)?.updated_at} /> },
              { header: "Activations", wrap: true, cell: sentTo },
            ]}
          />
        </Card>
      );
    }
    if (model.query.data && !model.objects.some(({ filled }) => filled)) return <NothingMapped />;
    return (
      <Empty icon={Users} title="No segments yet" action={<LinkButton to="/segments/new">Build a segment</LinkButton>}>
        A segment picks people, or rows of any model object, by their fields and by what they did. It stays current as
        data arrives.
      </Empty>
    );
  };
  return (
    <Page title="Segments" actions={create}>
      <Loaded query={query}>{list}</Loaded>
    </Page>
  );
}

export function NothingMapped() {
  return (
    <Empty
      icon={Users}
      title="Map some data first"
      action={
        <LinkButton variant="primary" to="/mapping/new">
          Map an object
        </LinkButton>
      }
    >
      Segments are built on the data model. Map a stream or a transform to an object such as Individual.
    </Empty>
  );
}
