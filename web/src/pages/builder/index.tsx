import { Empty, Page } from "@/ui";

export default function BuilderPage() {
  return (
    <Page title="Builder" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
