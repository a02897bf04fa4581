import { Route, Routes } from "react-router";
import { Editing } from "@/authoring/EditorPage";
import "./mapping.css";
import { back, MappingEditor } from "./MappingEditor";
import { MappingList } from "./MappingList";

export default function Mapping() {
  const editor = (
    <Editing section="mappings" back={back}>
      {(saved) => <MappingEditor saved={saved} />}
    </Editing>
  );
  return (
    <Routes>
      <Route path="new" element={editor} />
      <Route path="edit/:name" element={editor} />
      <Route path="*" element={<MappingList />} />
    </Routes>
  );
}
