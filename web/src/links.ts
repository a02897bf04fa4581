import type { Definition } from "./api";

export const exploreLink = (object: string) => `/explore/${encodeURIComponent(object.replace(/^lake\./, ""))}`;

/** The page that edits a definition, if one does. */
export function editLink({ section, name, settings }: Definition): string | undefined {
  const has = (key: string) => typeof settings === "object" && settings !== null && key in settings;
  const pages: Record<string, string> = {
    streams: "/streams",
    transforms: has("graph") ? "/transforms" : "/sql/transforms",
    insights: "/sql/insights",
    mappings: "/mapping/edit",
    identity: "/identity",
    segments: "/segments/edit",
    activations: "/activations/edit",
    actions: "/actions/edit",
    checks: "/checks/edit",
  };
  return pages[section] && `${pages[section]}/${encodeURIComponent(name)}`;
}
