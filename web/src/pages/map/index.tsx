import { Empty, Page } from "@/ui";

export default function PipelinePage() {
  return (
    <Page title="Pipeline" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
