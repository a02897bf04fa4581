import { QueryClient, type Query } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { prefix, type ApiError } from "./client";
import type { Schemas } from "./types";

/** When an answer is asked for again: at any event, when definitions change, when these objects do, or never. */
export type Live = boolean | "definitions" | string[];

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: ApiError;
    queryMeta: { live?: Live };
  }
}

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server may be on this machine, so the browser's idea of being offline says nothing.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

// A burst of events is gathered for a moment, and a steady flow asks for each answer only so often.
const gatherMilliseconds = 150;
const restMilliseconds = 750;
const waiting = new Set<Query>();

/** Lets an answer on its way arrive first, so that a slow query neither starves nor misses the last event. */
async function refresh(query: Query) {
  if (waiting.has(query)) return;
  waiting.add(query);
  const rest = Math.min(restMilliseconds, query.state.dataUpdatedAt + restMilliseconds - Date.now());
  await new Promise((resolve) => setTimeout(resolve, Math.max(gatherMilliseconds, rest)));
  if (query.state.fetchStatus === "fetching") await query.promise?.catch(() => undefined);
  waiting.delete(query);
  await queryClient.invalidateQueries({ predicate: (other) => other === query });
}

const bare = (object: string) => object.toLowerCase().replace(/^lake\./, "");

function isAffected(live: Live, event?: Schemas["Event"]): boolean {
  if (live === false) return false;
  if (live === true || !event || event.missed || event.kind === "reloaded") return true;
  if (live === "definitions") return event.version === 1; // a stream may learn its fields from its first load
  return event.kind === "committed" && live.map(bare).includes(bare(event.object ?? ""));
}

function refreshAffected(event?: Schemas["Event"]) {
  for (const query of queryClient.getQueryCache().getAll()) {
    if (isAffected(query.meta?.live ?? false, event)) void refresh(query);
  }
}

function hear(message: MessageEvent<string>) {
  refreshAffected(JSON.parse(message.data) as Schemas["Event"]);
}

/** Keeps live answers current, and says whether the server is heard. A hidden tab gives its connection back. */
export function useEventStream(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let source: EventSource | undefined;
    let retry: ReturnType<typeof setTimeout> | undefined;
    const disconnect = () => {
      source?.close();
      clearTimeout(retry);
    };
    const connect = () => {
      disconnect();
      if (document.hidden) return;
      source = new EventSource(`${prefix}/events`);
      for (const kind of ["committed", "step_started", "step_finished", "reloaded", "pauses_changed"]) {
        source.addEventListener(kind, hear);
      }
      source.onopen = () => {
        setConnected(true);
        refreshAffected(); // events are not replayed
      };
      source.onerror = () => {
        if (source?.readyState === EventSource.CLOSED) dispatchEvent(new Event("tarn:unauthorized"));
        disconnect();
        setConnected(false);
        retry = setTimeout(connect, 2000);
      };
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      disconnect();
      document.removeEventListener("visibilitychange", connect);
    };
  }, []);
  return connected;
}
