import { HighlightStyle } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.null, tags.bool], color: "var(--c2)" },
  { tag: tags.string, color: "var(--c4)" },
  { tag: tags.number, color: "var(--c3)" },
  { tag: [tags.special(tags.string), tags.propertyName, tags.typeName], color: "var(--c1)" },
  { tag: tags.comment, color: "var(--text-muted)", fontStyle: "italic" },
]);

/** Every colour is a token, so one theme serves for light and dark. */
export const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "20px" },
  ".cm-content": { minHeight: "calc(var(--min-lines) * 20px + 8px)", caretColor: "var(--text)" },
  ".cm-content:focus-visible": { outline: "none" },
  ".cm-line": { padding: "0 8px" },
  ".cm-placeholder": { color: "var(--text-muted)" },
  ".cm-gutters": { border: "none", backgroundColor: "var(--surface)", color: "var(--text-muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "32px" },
  "&.cm-focused .cm-matchingBracket": {
    backgroundColor: "var(--accent-soft)",
    outline: "1px solid var(--border-strong)",
  },
  ".cm-lintRange": {
    paddingBottom: "0",
    textDecoration: "underline wavy var(--danger)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-lintRange-warning": { textDecorationColor: "var(--warn)" },
  ".cm-tooltip": {
    border: "1px solid var(--border)",
    borderRadius: "var(--radius)",
    backgroundColor: "var(--surface)",
    color: "var(--text)",
    boxShadow: "var(--shadow-lg)",
  },
  ".cm-diagnostic": { maxWidth: "min(420px, 90vw)", fontFamily: "var(--font)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    maxWidth: "min(420px, 90vw)",
    maxHeight: "200px",
    padding: "4px",
    fontFamily: "var(--mono)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
    padding: "4px 8px",
    borderRadius: "4px",
    overflowWrap: "anywhere",
    whiteSpace: "normal",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    backgroundColor: "var(--accent-soft)",
    color: "var(--text)",
  },
  ".cm-completionMatchedText": { color: "var(--accent)", fontWeight: "600", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--text-muted)", fontStyle: "normal" },
  ".cm-tooltip.cm-completionInfo": { maxWidth: "320px", padding: "8px 10px", fontFamily: "var(--font)" },
});
