import { useRef, type ComponentRef, type ReactNode } from "react";
import { useObjects } from "@/api";
import "@/authoring/authoring.css";
import { CodeEditor, useFunctions, type EditorError } from "@/editor";
import { toneIcons } from "@/ui";
import { Library } from "./Library";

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
  const editor = useRef<ComponentRef<typeof CodeEditor>>(null);
  const { objects } = useObjects();
  const functions = useFunctions();
  return (
    <div className="sql-bench grow">
      <Library onInsert={(text) => editor.current?.insert(text)} />
      <div className="sql-main grow">
        <div className="sql-editor">
          <CodeEditor ref={editor} language="sql" label="SQL" value={sql} onChange={onChange} onSubmit={onSubmit} objects={objects} functions={functions} errors={problems} placeholder="SELECT * FROM …" fill autoFocus />
        </div>
        <div className="sql-faults stack tight" role="status">
          {problems.map(({ message, line, column, warning }) => {
            const Icon = toneIcons[warning ? "warn" : "danger"];
            return (
              <p key={message} className={`fault row top tone-${warning ? "warn" : "danger"}`}>
                <Icon aria-hidden />
                <span>{!warning && line && `Line ${line}, column ${column}: `}{message}</span>
              </p>
            );
          })}
        </div>
        {children}
      </div>
      {panel && <aside className="sql-panel stack pad scroll" aria-label="Settings">{panel}</aside>}
    </div>
  );
}
