import { CircleAlert, Compass, Lock } from "lucide-react";
import type { ComponentType } from "react";
import { createBrowserRouter, Outlet, useRouteError } from "react-router";
import { useReadOnly } from "@/api";
import { Button, Empty, LinkButton, Loading, Page } from "@/ui";
import { Shell } from "./Shell";

const page = (path: string, load: () => Promise<{ default: ComponentType }>) => ({
  path,
  lazy: async () => ({ Component: (await load()).default }),
});

const checkEditor = async () => ({ default: (await import("@/pages/checks/CheckEditor")).CheckPage });

function NotFound() {
  return (
    <Page title="Not found" fill>
      <Empty
        icon={Compass}
        title="There is no page at this address"
        action={<LinkButton to="/">Open the pipeline map</LinkButton>}
      />
    </Page>
  );
}

function AdminPages() {
  if (!useReadOnly()) return <Outlet />;
  return (
    <Page title="Read-only" fill>
      <Empty
        icon={Lock}
        title="This page is for admins"
        action={<LinkButton to="/explore">Open the explorer</LinkButton>}
      >
        This session may only read. An admin can send a link that does more.
      </Empty>
    </Page>
  );
}

function Crashed() {
  const error = useRouteError();
  return (
    <Page title="Error" fill>
      <Empty
        icon={CircleAlert}
        tone="danger"
        title="This page stopped working"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        Nothing that was saved is lost. If Tarn was just upgraded, reloading gets its new pages.{"\n"}
        {error instanceof Error && error.message}
      </Empty>
    </Page>
  );
}

export const router = createBrowserRouter(
  [
    {
      Component: Shell,
      HydrateFallback: Loading,
      ErrorBoundary: Crashed,
      children: [
        {
          ErrorBoundary: Crashed,
          children: [
            page("/", () => import("@/pages/map")),
            page("explore/:object?", () => import("@/pages/explorer")),
            page("checks", () => import("@/pages/checks")),
            page("sql", async () => ({ default: (await import("@/pages/sql/QueryPage")).QueryPage })),
            page("identity/:name/profiles/:id", async () => ({
              default: (await import("@/pages/identity/ProfilePage")).ProfilePage,
            })),
            {
              Component: AdminPages,
              children: [
                page("streams/*", () => import("@/pages/streams")),
                page("transforms/*", () => import("@/pages/builder")),
                page("sql/*", () => import("@/pages/sql")),
                page("mapping/*", () => import("@/pages/mapping")),
                page("identity/*", () => import("@/pages/identity")),
                page("segments/*", () => import("@/pages/segments")),
                page("activations/*", () => import("@/pages/segments/activations")),
                page("actions/*", () => import("@/pages/segments/actions")),
                page("checks/new", checkEditor),
                page("checks/edit/:name", checkEditor),
                page("runs", () => import("@/pages/runs")),
                page("holds", () => import("@/pages/holds")),
                page("branches/*", () => import("@/pages/branches")),
                page("usage", () => import("@/pages/usage")),
                page("access", () => import("@/pages/access")),
              ],
            },
            { path: "*", Component: NotFound },
          ],
        },
      ],
    },
  ],
  { basename: "/ui" },
);
