import { useRef, type ReactNode } from "react";
import { useObjects } from "@/api";
import "@/authoring/authoring.css";
import { CodeEditor, useFunctions, type EditorError, type EditorHandle } from "@/editor";
import { Library } from "./Library";
import "./sql.css";

interface WorkbenchProps {
  sql: string;
  onChange: (sql: string) => void;
  onSubmit: () => void;
  problems: EditorError[];
  /** A definition's settings. */
  panel?: ReactNode;
  children: ReactNode;
}

/** The objects, the editor with its faults, and the results below it. */
export function Workbench({ sql, onChange, onSubmit, problems, panel, children }: WorkbenchProps) {
  const editor = useRef<EditorHandle>(null);
  const { objects } = useObjects();
  const functions = useFunctions();
  return (
    <div className="sql-bench grow">
      <Library onInsert={(text) => editor.current?.insert(text)} />
      <div className="sql-main grow">
        <div className="sql-editor">
          <CodeEditor
            ref={editor}
            language="sql"
            label="SQL"
            value={sql}
            onChange={onChange}
            onSubmit={onSubmit}
            objects={objects}
            functions={functions}
            errors={problems}
            placeholder="SELECT * FROM …"
            fill
            autoFocus
          />
        </div>
        {children}
      </div>
      {panel && (
        <aside className="sql-panel stack pad scroll" aria-label="Settings">
          {panel}
        </aside>
      )}
    </div>
  );
}
