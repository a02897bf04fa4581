import { Empty, Page } from "@/ui";

export default function IdentityPage() {
  return (
    <Page title="Identity" fill>
      <Empty title="This page is not built yet" />
    </Page>
  );
}
