import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { useSearchParams } from "react-router";
import { Button, FormField, Input, Notice } from "@/ui";
import "./signin.css";
import { signIn, useSession } from "./session";

export function SignIn() {
  const [search] = useSearchParams();
  return (
    <main className="sign-in">
      <SignInForm>
        {search.get("link") === "refused" && <Notice tone="warn">That link is wrong, used or expired.</Notice>}
      </SignInForm>
    </main>
  );
}

/** Covers the page when the session ends, so that an edit on it outlasts signing in again. */
export function SignInAgain() {
  const ended = useSession().data?.ended;
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), [ended]);
  return (
    ended && (
      <dialog
        ref={dialog}
        className="sign-in sign-in-again"
        aria-label="Sign in again"
        onClose={({ currentTarget }) => currentTarget.showModal()}
      >
        <SignInForm>
          <Notice tone="warn">Your session has ended. Unsaved edits are kept while this tab stays open.</Notice>
        </SignInForm>
      </dialog>
    )
  );
}

function SignInForm({ children }: { children: ReactNode }) {
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn });
  const refusal = attempt.error?.status === 401 ? "That token is wrong, revoked or expired." : attempt.error?.message;
  return (
    <form
      className="card"
      onSubmit={(event) => {
        event.preventDefault();
        attempt.mutate(token);
      }}
    >
      <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="" width={36} height={36} />
      <h1>Sign in to Tarn</h1>
      {children}
      <p className="muted">Run this in the project's folder, and open the link that it prints.</p>
      <pre>tarn token link --url {location.origin}</pre>
      <FormField label="Or paste an admin token" error={refusal}>
        <Input type="password" required value={token} onChange={setToken} />
      </FormField>
      <Button type="submit" variant="primary" busy={attempt.isPending}>
        Sign in
      </Button>
    </form>
  );
}
