import { Navigate, Route, Routes, useLocation } from "react-router";
import { Editing } from "@/authoring/EditorPage";
import { DefinitionEditor, back } from "./DefinitionEditor";

const editor = (section: "transforms" | "insights", search: string) => (
  <Editing key={section + search} section={section} back={back}>
    {(saved) => <DefinitionEditor section={section} saved={saved} />}
  </Editing>
);

export default function SQL() {
  const { search } = useLocation();
  return (
    <Routes>
      <Route path="transforms/:name?" element={editor("transforms", search)} />
      <Route path="insights/:name?" element={editor("insights", search)} />
      <Route path="*" element={<Navigate to="/sql" replace />} />
    </Routes>
  );
}
