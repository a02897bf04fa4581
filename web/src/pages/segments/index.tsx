import { Empty, Page } from "@/ui";

export default function SegmentsPage() {
  return (
    <Page title="Segments" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
