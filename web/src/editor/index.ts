export { CodeEditor, type CodeEditorProps, type EditorError, type EditorHandle } from "./CodeEditor";
export { type EditorField, type EditorFunction, type EditorObject, quoteName } from "./completion";
export { useFunctions } from "./useFunctions";
