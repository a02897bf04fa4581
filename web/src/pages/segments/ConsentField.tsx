import { useApi } from "@/api";
import { useStatusOf } from "@/authoring/model";
import { asText } from "@/authoring/settings";
import { FormField, Select } from "@/ui";

const sql = `SELECT DISTINCT LOWER(TRIM(CAST(DataUsePurposeId AS text))) AS purpose FROM model.ContactPointConsent
  WHERE TRIM(CAST(DataUsePurposeId AS text)) <> '' ORDER BY 1`;

/** Offers the purposes that the consent records have, since any other reaches nobody. */
export function ConsentField({ value, onChange }: { value: string; onChange: (consent: string) => void }) {
  const built = (useStatusOf()("model", "ContactPointConsent")?.version ?? 0) > 0;
  const { data } = useApi(
    "POST /query",
    { query: { limit: 500 }, body: { sql } },
    { enabled: built, live: ["model.ContactPointConsent"] },
  );
  const purposes = (data?.rows ?? []).map((row) => asText(row[0])).filter((purpose) => purpose !== "none");
  const picked = value.trim().toLowerCase();
  const unknown = data && !data.more && !["", "none", ...purposes].includes(picked);
  const hints: Record<string, string> = {
    "": built ? "" : "To ask for an opt-in, map consent records to ContactPointConsent.",
    none: "For receipts and suppression lists only.",
  };
  return (
    <FormField
      label="Consent"
      hint={Object.hasOwn(hints, picked) && hints[picked]}
      error={unknown && `No consent record has the purpose ${value}, so nobody is sent.`}
    >
      <Select
        value={picked}
        placeholder="Has not opted out"
        options={[
          ...purposes.map((purpose) => ({ value: purpose, label: `Opted in to ${purpose}` })),
          { value: "none", label: "Ignore opt-outs" },
        ]}
        onChange={onChange}
      />
    </FormField>
  );
}
