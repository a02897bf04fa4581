import { Empty, Page } from "@/ui";

export default function ActivationsPage() {
  return (
    <Page title="Activations" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
