import { Empty, Page } from "@/ui";

export default function ExplorerPage() {
  return (
    <Page title="Explorer" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
