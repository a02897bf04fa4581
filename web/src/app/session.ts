import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { queryClient, send } from "@/api";

interface Session {
  signed_in: boolean;
  project?: string;
  read_only?: boolean;
  role?: string;
  /** The server has ended it since. The pages stay, with their edits, behind the request to sign in again. */
  ended?: boolean;
}

const queryKey = ["session"];
const recheck = () => queryClient.invalidateQueries({ queryKey }, { cancelRefetch: false });

/** Whether this browser is signed in. It is asked again whenever the server refuses the cookie. */
export function useSession() {
  useEffect(() => {
    const refused = () => void recheck();
    addEventListener("tarn:unauthorized", refused);
    return () => removeEventListener("tarn:unauthorized", refused);
  }, []);
  return useQuery({
    queryKey,
    queryFn: async (): Promise<Session> => {
      const now = (await (await send("/session")).json()) as Session;
      const before = queryClient.getQueryData<Session>(queryKey);
      return before?.signed_in && !now.signed_in ? { ...before, ended: true } : now;
    },
    refetchOnWindowFocus: true, // a link may have been opened in another tab
  });
}

export async function signIn(token: string) {
  await send("/signin", { method: "POST", headers: { Authorization: `Bearer ${token.trim()}` } });
  await queryClient.cancelQueries({ queryKey }); // an answer that is on its way is about the old cookie
  await recheck();
}

export async function signOut() {
  await send("/signout", { method: "POST" });
  location.assign(import.meta.env.BASE_URL); // forgets every answer
}
