import { useEffect } from "react";
import { useApi, useLineage, useStatus } from "@/api";
import { filledFields, useModel, useStatusOf } from "@/authoring/model";
import { named, sqlObject } from "@/authoring/names";

export const profileLink = (ruleset: string, id: string) =>
  `/identity/${encodeURIComponent(ruleset)}/profiles/${encodeURIComponent(id)}`;

export type Outputs = NonNullable<ReturnType<typeof useOutputs>>;

/** What a ruleset reads and writes, once it has been built. */
export function useOutputs(ruleset: string) {
  const step = useLineage().data?.steps?.find(
    ({ kind, name }) => kind === "identity" && name.toLowerCase() === ruleset.toLowerCase(),
  );
  const model = useModel().objects;
  const statusOf = useStatusOf();
  const [unified, link, ...contacts] = (step?.writes ?? []).map(({ name }) => name.object);
  const records = named(model, named(named(model, link ?? "")?.fields, "SourceRecordId")?.references?.[0] ?? "");
  const isBuilt = (object: string) => (statusOf("model", object)?.version ?? 0) > 0;
  if (!unified || !link || !records || !isBuilt(link)) return undefined;
  const sql = (object: string) => sqlObject(`model.${object}`);
  return {
    object: unified,
    records: `model.${records.name}`,
    live: [unified, link, records.name, ...contacts].map((object) => `model.${object}`),
    sql: { unified: sql(unified), link: sql(link), records: sql(records.name) },
    key: records.key?.[0] ?? "Id",
    fields: filledFields(records).filter(({ name }) => !records.key?.includes(name)),
    /** The unified contact points, each with the mapped fields that say where to reach someone. */
    contacts: contacts
      .filter(isBuilt)
      .map((object) => {
        const source = model.find(
          ({ name, standard }) => standard && /^(ContactPoint|PartyIdentification)/.test(name) && object.includes(name),
        );
        const fields = filledFields(source).filter(
          ({ name, type }) => !["Id", "PartyId"].includes(name) && !/^(boolean|date)/.test(type),
        );
        return {
          label: source?.name.replace(/^(ContactPoint|Party)/, "") ?? object,
          sql: sql(object),
          fields: fields.map(({ name }) => name),
        };
      })
      .filter(({ fields }) => fields.length > 0),
  };
}

export function useSummary(name: string, outputs: Outputs | undefined) {
  const query = useApi("GET /identity", { query: { name } }, { enabled: outputs !== undefined, live: outputs?.live });
  // An edited ruleset has no summary until it has run, and that run may commit nothing.
  const { isError, errorUpdatedAt, refetch } = query;
  const statusAt = useStatus().dataUpdatedAt;
  useEffect(() => {
    if (isError && statusAt > errorUpdatedAt) void refetch();
  }, [isError, statusAt, errorUpdatedAt, refetch]);
  return { query, summary: query.isError ? undefined : query.data?.rulesets?.[0] };
}
