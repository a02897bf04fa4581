import { useMemo } from "react";
import { useApi, useObjects, useStatus, type Field, type Schemas } from "@/api";
import { named, sameName } from "./names";

export type ModelObject = Schemas["ModelOutline"];
export type ModelField = Schemas["ModelOutlineField"];
export type Relative = Schemas["ModelRelative"];

export function useModel() {
  const query = useApi("GET /model", {}, { live: "definitions" });
  return { query, objects: query.data?.objects ?? [] };
}

export const filledFields = (object: ModelObject | undefined): Field[] =>
  (object?.fields ?? []).filter(({ filled }) => filled).map(({ name, type }) => ({ name, type }));

/** What the members of an object lead to. */
export function useRelatives(object: string): Relative[] {
  const enabled = named(useModel().objects, object)?.filled === true;
  return (
    useApi("GET /model/{object}/related", { path: { object } }, { enabled, live: "definitions" }).data?.related ?? []
  );
}

/** Finds the status of an object by its layer and name. */
export function useStatusOf() {
  const objects = useStatus().data?.objects;
  return (layer: string, name: string) =>
    objects?.find(({ object }) => object?.startsWith(`${layer}.`) && sameName(object, name));
}

/** The objects whose commits can change a segment or an activation. */
export function useMappedObjects(): string[] {
  const { objects } = useObjects();
  return useMemo(() => objects.filter(({ layer }) => layer !== "lake").map(({ name }) => name), [objects]);
}
