import { Plus, Send } from "lucide-react";
import { Link, Route, Routes } from "react-router";
import { useDefinitions, type Definition } from "@/api";
import { Editing } from "@/authoring/EditorPage";
import { useStatusOf } from "@/authoring/model";
import { asSettings, asText } from "@/authoring/settings";
import { formatCount } from "@/format";
import { editLink } from "@/links";
import { Ago, Card, Empty, LinkButton, Loaded, Page, Table } from "@/ui";
import { ActivationEditor, back } from "./ActivationEditor";
import { deliveryColumns } from "./columns";
import "./segments.css";

export default function Activations() {
  const editor = (
    <Editing section="activations" back={back}>
      {(saved) => <ActivationEditor saved={saved} />}
    </Editing>
  );
  return (
    <Routes>
      <Route path="new" element={editor} />
      <Route path="edit/:name" element={editor} />
      <Route path="*" element={<ActivationList />} />
    </Routes>
  );
}

function ActivationList() {
  const { query, definitions } = useDefinitions("activations");
  const hasSegments = useDefinitions("segments").definitions.length > 0;
  const statusOf = useStatusOf();
  const status = ({ name }: Definition) => statusOf("activation", name);
  const segment = ({ settings }: Definition) => asText(asSettings(settings).segment);
  const list = () =>
    definitions.length === 0 ? (
      <Empty
        icon={Send}
        title="No activations yet"
        action={
          hasSegments ? (
            <LinkButton to="/activations/new">Activate a segment</LinkButton>
          ) : (
            <LinkButton to="/segments/new">Build a segment first</LinkButton>
          )
        }
      >
        An activation sends a segment’s members to files, a webhook, a table or a topic, and then who joins and who
        leaves.
      </Empty>
    ) : (
      <Card flush>
        <Table
          label="Activations"
          items={definitions}
          itemKey={({ name }) => name}
          columns={[
            { header: "Activation", wrap: true, cell: (item) => <Link to={editLink(item) ?? ""}>{item.name}</Link> },
            {
              header: "Segment",
              wrap: true,
              cell: (item) => <Link to={`/segments/edit/${encodeURIComponent(segment(item))}`}>{segment(item)}</Link>,
            },
            { header: "Audience", right: true, cell: (item) => formatCount(status(item)?.rows ?? 0) },
            ...deliveryColumns(status),
            { header: "Changed", cell: (item) => <Ago time={status(item)?.updated_at} /> },
          ]}
        />
      </Card>
    );
  return (
    <Page
      title="Activations"
      actions={
        hasSegments && (
          <LinkButton variant="primary" icon={Plus} to="/activations/new">
            New activation
          </LinkButton>
        )
      }
    >
      <Loaded query={query}>{list}</Loaded>
    </Page>
  );
}
