import { Empty, Page } from "@/ui";

export default function RunsPage() {
  return (
    <Page title="Runs" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
