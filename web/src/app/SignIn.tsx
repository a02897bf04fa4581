import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { Button, FormField, Input, Notice } from "@/ui";
import { signIn } from "./session";

export function SignIn() {
  const [token, setToken] = useState("");
  const [search] = useSearchParams();
  const attempt = useMutation({ mutationFn: signIn });
  const refusal = attempt.error?.status === 401 ? "That token is wrong, revoked or expired." : attempt.error?.message;
  return (
    <main className="sign-in">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(token);
        }}
      >
        <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="" width={36} height={36} />
        <h1>Sign in to Tarn</h1>
        {search.get("link") === "refused" && <Notice tone="warn">That link is wrong, used or expired.</Notice>}
        <p className="muted">Run this in the project's folder, and open the link that it prints.</p>
        <pre>tarn token link --url {location.origin}</pre>
        <FormField label="Or paste an admin token" error={refusal}>
          <Input type="password" required value={token} onChange={setToken} />
        </FormField>
        <Button type="submit" variant="primary" busy={attempt.isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
