import { Empty, Page } from "@/ui";

export default function MappingPage() {
  return (
    <Page title="Mapping" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
