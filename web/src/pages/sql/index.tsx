import { Empty, Page } from "@/ui";

export default function SQLPage() {
  return (
    <Page title="SQL" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
