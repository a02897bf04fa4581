import type { Schemas } from "@/api";
import { stepID } from "@/kinds";

export interface Link {
  source: string;
  target: string;
}

/** Joins each step to those that write what it reads. */
export function linksOf(lineage: Schemas["Defined"][]): Link[] {
  const writers = new Map(
    lineage.flatMap((step) =>
      (step.writes ?? []).map(({ name }) => [`${name.layer}.${name.object}`.toLowerCase(), stepID(step)] as const),
    ),
  );
  return lineage.flatMap((step) => {
    const target = stepID(step);
    const sources = new Set((step.reads ?? []).map((object) => writers.get(object.toLowerCase())));
    return [...sources].flatMap((source) => (source && source !== target ? [{ source, target }] : []));
  });
}

function reach(id: string, links: Link[], from: keyof Link, to: keyof Link) {
  const found = new Set([id]);
  for (const step of found) for (const link of links) if (link[from] === step) found.add(link[to]);
  return found;
}

/** A step with all that it feeds, however far. */
export const below = (id: string, links: Link[]) => reach(id, links, "source", "target");

/** That, with all that it reads. */
export const lineOf = (id: string, links: Link[]) =>
  new Set([...reach(id, links, "target", "source"), ...below(id, links)]);
