import { EditorView } from "@codemirror/view";

/**
 * Replaces a selection with what is typed. Left to do that, Chromium copies the old text's colour into a style
 * attribute, which the content security policy refuses.
 */
export const overtype = EditorView.domEventHandlers({
  beforeinput(event, view) {
    const selected = getSelection();
    const range = selected?.rangeCount ? selected.getRangeAt(0) : undefined;
    const { data: insert } = event;
    if (event.inputType !== "insertText" || !insert || !range || range.collapsed || view.state.readOnly) return false;
    // The editor hears of a new selection a moment late, and the page holds only the lines that are in view.
    const { main } = view.state.selection;
    const from = main.empty ? view.posAtDOM(range.startContainer, range.startOffset) : main.from;
    const to = main.empty ? view.posAtDOM(range.endContainer, range.endOffset) : main.to;
    const selection = { anchor: from + view.state.toText(insert).length };
    const typed = () =>
      view.state.update({ changes: { from, to, insert }, selection, userEvent: "input.type", scrollIntoView: true });
    if (!view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, insert, typed)))
      view.dispatch(typed());
    return true;
  },
});
