import { useEffect, useEffectEvent } from "react";

/** Actions by key, such as "a" or "mod+z", where mod is Ctrl or Cmd. */
export type Shortcuts = Partial<Record<string, () => void>>;

/** Keys without a modifier do nothing while the user is typing, and no key does while a dialog is open. */
export function useShortcuts(shortcuts: Shortcuts) {
  const press = useEffectEvent((event: KeyboardEvent) => {
    if (event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
    const modified = event.ctrlKey || event.metaKey;
    const isTyping =
      event.target instanceof Element && event.target.closest("input, select, textarea, [contenteditable]") !== null;
    const action = shortcuts[`${modified ? "mod+" : ""}${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`];
    if (!action || (isTyping && !modified)) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => press(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
