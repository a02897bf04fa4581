import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { Annotation, Compartment, EditorState, type Extension, type Text, Transaction } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder as showPlaceholder, tooltips } from "@codemirror/view";
import {
  type CSSProperties,
  type Ref,
  useEffect,
  useId,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { cspNonce } from "@/api";
import { complete, formulaWords, queryWords, type Vocabulary } from "./completion";
import { overtype } from "./overtype";
import { highlighting, theme } from "./theme";
import "./editor.css";

/** Lines and columns count from 1. An error without a line is only listed. */
export interface EditorError {
  message: string;
  line?: number | undefined;
  column?: number | undefined;
  warning?: boolean | undefined;
}

export interface EditorHandle {
  /** Replaces the selection. */
  insert(text: string): void;
  focus(): void;
}

type Language = "sql" | "formula" | "json";

export interface CodeEditorProps extends Vocabulary {
  language: Language;
  /** The accessible name. */
  label: string;
  value: string;
  onChange?: ((value: string) => void) | undefined;
  /** Called for Ctrl-Enter or Cmd-Enter. */
  onSubmit?: (() => void) | undefined;
  errors?: readonly EditorError[] | undefined;
  placeholder?: string | undefined;
  minLines?: number;
  /** Takes its parent's height, rather than growing with its text. */
  fill?: boolean;
  readOnly?: boolean;
  autoFocus?: boolean;
  ref?: Ref<EditorHandle>;
}

const fromProps = Annotation.define<boolean>();

function languageOf(language: Language): Extension {
  if (language === "json") return json();
  const keywords = language === "sql" ? queryWords : formulaWords;
  return SQLDialect.define({ keywords, types: "text integer number float boolean datetime", builtin: "" }).language;
}

/** Marks the word at an error's place, or the last character if the text ends there. */
function diagnosticOf(error: EditorError, text: Text): Diagnostic[] {
  if (!error.line) return [];
  const line = text.line(Math.min(error.line, text.lines));
  const before = Array.from(line.text)
    .slice(0, Math.max((error.column ?? 1) - 1, 0))
    .join("");
  const rest = line.text.slice(before.length);
  const length = error.column ? (/^("[^"]*"?|'[^']*'?|[\p{L}\p{N}_.]+|.)/u.exec(rest)?.[0].length ?? 0) : rest.length;
  const to = line.from + before.length + length;
  const from = length > 0 ? to - length : Math.max(line.from, to - 1);
  return [{ from, to, message: error.message, severity: error.warning ? "warning" : "error" }];
}

/** An editor for SQL, a formula or JSON. Tab accepts a completion if one is offered, and otherwise leaves the editor. */
export function CodeEditor(props: CodeEditorProps) {
  const {
    language,
    label,
    value,
    errors = [],
    placeholder = "",
    minLines = 1,
    fill = false,
    readOnly = false,
    ref,
  } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  const [options] = useState(() => new Compartment());
  const errorsId = useId();
  const isInvalid = errors.some((error) => !error.warning);
  useLayoutEffect(() => {
    latest.current = props;
  });

  useLayoutEffect(() => {
    if (!host.current) return;
    const submit = () => {
      latest.current.onSubmit?.();
      return latest.current.onSubmit !== undefined;
    };
    const editor = new EditorView({
      parent: host.current,
      doc: latest.current.value,
      extensions: [
        options.of([]),
        history(),
        closeBrackets(),
        bracketMatching(),
        syntaxHighlighting(highlighting),
        theme,
        tooltips({ position: "fixed" }),
        EditorView.cspNonce.of(cspNonce),
        overtype,
        keymap.of([
          { key: "Mod-Enter", run: submit },
          { key: "Tab", run: acceptCompletion },
          ...closeBracketsKeymap,
          ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), // without onSubmit, it is the page's

          ...historyKeymap,
        ]),
        EditorView.updateListener.of((update) => {
          if (update.docChanged && !update.transactions.some((t) => t.annotation(fromProps)))
            latest.current.onChange?.(update.state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    if (latest.current.autoFocus) editor.focus();
    return () => editor.destroy();
  }, [options]);

  useLayoutEffect(() => {
    view.current?.dispatch({
      effects: options.reconfigure([
        languageOf(language),
        language === "formula" ? [] : lineNumbers(),
        language === "json"
          ? []
          : [
              EditorView.lineWrapping,
              autocompletion({
                icons: false,
                override: [(context) => complete(context, language === "sql", latest.current)],
              }),
            ],
        placeholder ? showPlaceholder(placeholder) : [],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({
          "aria-label": label,
          "aria-invalid": String(isInvalid),
          "aria-describedby": errorsId,
          tabindex: "0",
        }),
      ]),
    });
  }, [options, language, label, placeholder, readOnly, isInvalid, errorsId]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor || editor.state.doc.eq(editor.state.toText(value))) return;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: value },
      annotations: [fromProps.of(true), Transaction.addToHistory.of(false)],
    });
  }, [value]);

  // Callers make a new list at each render, and marks must move with the text until the errors themselves change.
  const errorsKey = JSON.stringify(errors);
  useEffect(() => {
    const editor = view.current;
    editor?.dispatch(
      setDiagnostics(
        editor.state,
        (latest.current.errors ?? []).flatMap((error) => diagnosticOf(error, editor.state.doc)),
      ),
    );
  }, [errorsKey]);

  useImperativeHandle(
    ref,
    () => ({
      focus: () => view.current?.focus(),
      insert: (text) => {
        view.current?.dispatch(view.current.state.replaceSelection(text));
        view.current?.focus();
      },
    }),
    [],
  );

  return (
    <div
      className="code-editor"
      data-fill={fill || undefined}
      data-invalid={isInvalid || undefined}
      style={{ "--min-lines": minLines } as CSSProperties}
    >
      <div className="code-editor-text" ref={host} />
      <div className="code-editor-errors" id={errorsId} aria-live="polite">
        {errors.map((error, i) => (
          <p key={i} data-warning={error.warning || undefined}>
            {error.line && language !== "formula" ? `Line ${error.line}: ` : ""}
            {error.message}
          </p>
        ))}
      </div>
    </div>
  );
}
