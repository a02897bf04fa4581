import { X } from "lucide-react";
import { useEffect, useId, useLayoutEffect, useRef, useState, type ReactNode } from "react";
import { useBlocker } from "react-router";
import { Button, IconButton } from "./Button";
import { classes } from "./hooks";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Called by Enter, and by a button with type="submit". */
  onSubmit?: () => void;
  footer?: ReactNode;
  wide?: boolean;
  /** It holds an edit, so Esc and Close ask first. */
  unsaved?: boolean;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, onSubmit, footer, wide, unsaved, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [isAsking, setAsking] = useState(false);
  const leave = () => (unsaved ? setAsking(true) : onClose());
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(".dialog-body .input:enabled")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={classes("dialog", wide && "wide")}
      aria-labelledby={id}
      onCancel={(event) => {
        if (event.target !== event.currentTarget) return; // a file picker's cancel bubbles
        event.preventDefault();
        leave();
      }}
      onKeyDown={(event) => {
        // A browser lets a page refuse only the first of two cancels in a row, but every key.
        if (event.key !== "Escape" || !unsaved || event.defaultPrevented) return;
        event.preventDefault();
        setAsking(!isAsking);
      }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit?.();
        }}
      >
        <div className="dialog-head row">
          <h2 id={id} className="grow">
            {title}
          </h2>
          <IconButton label="Close" icon={X} onClick={leave} />
        </div>
        <div className="dialog-body stack">{children}</div>
        {isAsking && unsaved && (
          <div className="dialog-foot row wrap" role="alert">
            <span className="grow">Close, and lose what you changed here?</span>
            <Button onClick={() => setAsking(false)}>Keep editing</Button>
            <Button variant="danger" onClick={onClose}>
              Discard changes
            </Button>
          </div>
        )}
        {footer && <div className="dialog-foot row wrap">{footer}</div>}
      </form>
    </dialog>
  );
}

interface ConfirmProps {
  title: string;
  action: string;
  busy?: boolean;
  onConfirm: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before something is lost. */
export function Confirm({ title, action, busy, onConfirm, onClose, children }: ConfirmProps) {
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="danger" busy={busy} onClick={onConfirm}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      {children}
    </Dialog>
  );
}

/** Asks before leaving unsaved edits. Navigate with the state { saved: true } to pass it after a save. */
export function UnsavedGuard({ when }: { when: boolean }) {
  const blocker = useBlocker(
    ({ currentLocation: from, nextLocation: to }) =>
      when && from.pathname !== to.pathname && !(to.state as { saved?: boolean } | null)?.saved,
  );
  useEffect(() => {
    if (!when) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [when]);
  if (blocker.state !== "blocked") return null;
  return (
    <Confirm
      title="Leave without saving?"
      action="Discard changes"
      onConfirm={() => blocker.proceed()}
      onClose={() => blocker.reset()}
    >
      <p>Your changes on this page have not been saved.</p>
    </Confirm>
  );
}
