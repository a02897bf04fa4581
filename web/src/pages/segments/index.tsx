import { Route, Routes } from "react-router";
import { Editing } from "@/authoring/EditorPage";
import { back, SegmentEditor } from "./SegmentEditor";
import { SegmentList } from "./SegmentList";
import "./segments.css";

export default function Segments() {
  const editor = (
    <Editing section="segments" back={back}>
      {(saved) => <SegmentEditor saved={saved} />}
    </Editing>
  );
  return (
    <Routes>
      <Route path="new" element={editor} />
      <Route path="edit/:name" element={editor} />
      <Route path="*" element={<SegmentList />} />
    </Routes>
  );
}
