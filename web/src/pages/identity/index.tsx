import { Route, Routes } from "react-router";
import { Editing } from "@/authoring/EditorPage";
import "./identity.css";
import { back, RulesetPage } from "./RulesetPage";
import { RulesetList } from "./RulesetList";

export default function Identity() {
  const editor = (
    <Editing section="identity" back={back}>
      {(saved) => <RulesetPage saved={saved} />}
    </Editing>
  );
  return (
    <Routes>
      <Route path="new/ruleset" element={editor} />
      <Route path=":name" element={editor} />
      <Route path="*" element={<RulesetList />} />
    </Routes>
  );
}
