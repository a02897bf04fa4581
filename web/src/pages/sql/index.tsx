import { Route, Routes } from "react-router";
import { Editing } from "@/authoring/EditorPage";
import { DefinitionEditor, back } from "./DefinitionEditor";
import { QueryPage } from "./QueryPage";
import "./sql.css";

const editor = (section: "transforms" | "insights") => (
  <Editing key={section} section={section} back={back}>
    {(saved) => <DefinitionEditor section={section} saved={saved} />}
  </Editing>
);

export default function SQL() {
  return (
    <Routes>
      <Route path="transforms/:name?" element={editor("transforms")} />
      <Route path="insights/:name?" element={editor("insights")} />
      <Route path="*" element={<QueryPage />} />
    </Routes>
  );
}
