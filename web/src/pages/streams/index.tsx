import "./streams.css";
import { Route, Routes } from "react-router";
import { AddStream, EditStream } from "./StreamEditor";
import { StreamList } from "./StreamList";
import { StreamPage } from "./StreamPage";

export default function StreamsPage() {
  return (
    <Routes>
      <Route index element={<StreamList />} />
      <Route path=":name/edit" element={<EditStream />} />
      <Route path="new/:kind" element={<AddStream />} />
      <Route path=":name" element={<StreamPage />} />
    </Routes>
  );
}
