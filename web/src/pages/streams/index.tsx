import { Empty, Page } from "@/ui";

export default function StreamsPage() {
  return (
    <Page title="Streams" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
