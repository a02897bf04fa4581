import "./streams.css";
import { Route, Routes } from "react-router";
import { StreamList } from "./StreamList";
import { StreamPage } from "./StreamPage";

export default function StreamsPage() {
  return (
    <Routes>
      <Route index element={<StreamList />} />
      <Route path=":name" element={<StreamPage />} />
    </Routes>
  );
}
