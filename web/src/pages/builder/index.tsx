import { useState } from "react";
import { Route, Routes, useLocation, useParams } from "react-router";
import { useApi } from "@/api";
import { ErrorState, Loading, Page } from "@/ui";
import { Builder } from "./Builder";
import { TransformList } from "./TransformList";
import "./builder.css";

export default function TransformPages() {
  return (
    <Routes>
      <Route index element={<TransformList />} />
      <Route path=":name" element={<BuilderRoute />} />
    </Routes>
  );
}

/** A new transform's first save changes the address, and must keep the page with its undo history. */
function BuilderRoute() {
  const { name = "new" } = useParams();
  const state = useLocation().state as { saved?: boolean } | null;
  return <OpenBuilder key={state?.saved ? "new" : name} name={name === "new" ? undefined : name} />;
}

function OpenBuilder({ name }: { name: string | undefined }) {
  const query = useApi(
    "GET /graphs/{name}",
    { path: { name: name ?? "" } },
    { enabled: name !== undefined, live: "definitions" },
  );
  const [isOpen, setOpen] = useState(name === undefined);
  if (!isOpen && query.isSuccess && !query.isFetching) setOpen(true);
  if (isOpen) return <Builder onDisk={query.data} />;
  return (
    <Page title={name ?? ""} back={{ to: "/transforms", label: "Transforms" }} fill>
      {query.error && !query.isFetching ? <ErrorState error={query.error} retry={query.refetch} /> : <Loading />}
    </Page>
  );
}
