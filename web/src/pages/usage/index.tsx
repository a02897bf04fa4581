import { Empty, Page } from "@/ui";

export default function UsagePage() {
  return (
    <Page title="Usage" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
