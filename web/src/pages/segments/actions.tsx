import { Plus, Zap } from "lucide-react";
import { Link, Route, Routes } from "react-router";
import { useDefinitions, type Definition } from "@/api";
import { Editing } from "@/authoring/EditorPage";
import { asSettings, asText } from "@/authoring/settings";
import { capitalize } from "@/format";
import { editLink } from "@/links";
import { Card, Empty, LinkButton, Loaded, Page, Table } from "@/ui";
import { ActionEditor, back, eventLabels, eventsOf, useActionStatus } from "./ActionEditor";
import { deliveryColumns } from "./columns";
import "./segments.css";

export default function Actions() {
  const editor = (
    <Editing section="actions" back={back}>
      {(saved) => <ActionEditor saved={saved} />}
    </Editing>
  );
  return (
    <Routes>
      <Route path="new" element={editor} />
      <Route path="edit/:name" element={editor} />
      <Route path="*" element={<ActionList />} />
    </Routes>
  );
}

function eventsIn({ settings }: Definition) {
  const labels = eventsOf(asSettings(settings)).map((event) => eventLabels[event] ?? event);
  return capitalize(labels.join(", "));
}

function ActionList() {
  const { query, definitions } = useDefinitions("actions");
  const statusOf = useActionStatus();
  const list = () =>
    definitions.length === 0 ? (
      <Empty icon={Zap} title="No actions yet" action={<LinkButton to="/actions/new">Add an action</LinkButton>}>
        An action tells a webhook or a Kafka topic when rows of an object are added, updated or removed.
      </Empty>
    ) : (
      <Card flush>
        <Table
          label="Actions"
          items={definitions}
          itemKey={({ name }) => name}
          columns={[
            { header: "Action", wrap: true, cell: (item) => <Link to={editLink(item) ?? ""}>{item.name}</Link> },
            { header: "Object", wrap: true, cell: ({ settings }) => asText(asSettings(settings).object) },
            { header: "Rows that are", cell: eventsIn },
            ...deliveryColumns(({ name }) => statusOf(name)),
          ]}
        />
      </Card>
    );
  return (
    <Page
      title="Actions"
      actions={
        <LinkButton variant="primary" icon={Plus} to="/actions/new">
          New action
        </LinkButton>
      }
    >
      <Loaded query={query}>{list}</Loaded>
    </Page>
  );
}
