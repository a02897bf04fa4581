import { KeyRound, Sparkles } from "lucide-react";
import { useApi, type LakeObject, type Schemas } from "@/api";
import { Faults, Suggesting } from "@/authoring/fields";
import { useModel, useStatusOf, type ModelField, type ModelObject } from "@/authoring/model";
import { named, sameName } from "@/authoring/names";
import { asSettings, asText, patch, type Settings } from "@/authoring/settings";
import type { PlacedProblem } from "@/authoring/useDraft";
import { formatValue, plural } from "@/format";
import { Button, Select } from "@/ui";

/** The spelling under which a mapping has a field. */
export const keyFor = (pairs: Settings, field: string) =>
  Object.keys(pairs).find((key) => sameName(key, field)) ?? field;

const spelled = (qualifiers: string[]) => qualifiers.map((qualifier) => qualifier || "none").join(", ");

function describeDangling({ dangling, targets, example, qualifiers }: Schemas["MappedIDs"]): string {
  const rows = plural(dangling, "row refers", "rows refer");
  return `${rows} to no ${targets?.join(" or ")} under the qualifier ${spelled(qualifiers)}, such as ${example}. Check the qualifier; otherwise they match once those rows arrive.`;
}

interface FieldTableProps {
  source: LakeObject | undefined;
  target: ModelObject;
  settings: Settings;
  change: (changes: Settings) => void;
  suggested: Schemas["ModelSuggestedField"][];
  problems: PlacedProblem[];
  /** What the key and the references come to, once that is known. */
  ids: Schemas["MappedIDs"][];
}

export function FieldTable({ source, target, settings, change, suggested, problems, ids }: FieldTableProps) {
  const model = useModel().objects;
  const built = (useStatusOf()(source?.layer ?? "", source?.name ?? "")?.version ?? 0) > 0;
  const sample = useApi(
    "GET /objects/{object}/rows",
    { path: { object: source?.name ?? "" }, query: { limit: 20 } },
    { enabled: built, live: [source?.name ?? ""] },
  ).data;
  const [fields, qualifiers] = [asSettings(settings.fields), asSettings(settings.qualifiers)];
  const valueIn = (pairs: Settings, { name }: ModelField) => asText(pairs[keyFor(pairs, name)]);
  const set = (pairs: Settings, { name }: ModelField, value: string) => patch(pairs, { [keyFor(pairs, name)]: value });
  const map = (field: ModelField, column: string) =>
    change({ fields: set(fields, field, column), ...(column === "" && { qualifiers: set(qualifiers, field, "") }) });
  const isKey = ({ name }: ModelField) => target.key?.includes(name);
  // A mapping may also fill a qualifier such as KQ_Id, or name a field that is gone.
  const others = [...new Set(Object.keys({ ...fields, ...qualifiers }))]
    .filter((name) => !named(target.fields, name))
    .map((name) => ({ name, type: "", filled: true }));
  const columns = (source?.fields ?? []).filter(({ system }) => !system).map(({ name }) => name);

  const examples = (field: ModelField) => {
    const suggestion = suggested.find((pair) => pair.field === field.name);
    const column = valueIn(fields, field);
    if (column === "")
      return (
        suggestion && (
          <Button
            small
            icon={Sparkles}
            title={`Suggested by ${suggestion.reason}`}
            onClick={() => map(field, suggestion.source)}
          >
            Use {suggestion.source}
          </Button>
        )
      );
    const index = sample?.fields?.findIndex(({ name }) => sameName(name, column)) ?? -1;
    const values = new Set(sample?.rows?.map((row) => formatValue(row[index], sample.fields?.[index])).filter(Boolean));
    return <span className="mapping-examples muted truncate">{[...values].slice(0, 3).join(", ")}</span>;
  };
  const qualifier = (field: ModelField, faulty: boolean) => {
    if (!(
      valueIn(qualifiers, field) ||
      (valueIn(fields, field) && (field.references || target.key?.[0] === field.name))
    ))
      return null;
    const known = (field.references ?? [target.name]).flatMap((name) => named(model, name)?.qualifiers ?? []);
    const resolved = ids.find((other) => other.field === field.name)?.qualifiers ?? [];
    return (
      <>
        <Suggesting
          aria-label={`Qualifier of ${field.name}`}
          title="Whose ids these are, when several systems use the same ids"
          placeholder={faulty ? "Pick one" : "Automatic"}
          aria-invalid={faulty}
          suggestions={[...new Set(known)].filter(Boolean)}
          value={valueIn(qualifiers, field)}
          onChange={(value) => change({ qualifiers: set(qualifiers, field, value) })}
        />
        {!valueIn(qualifiers, field) && resolved.length > 0 && (
          <span className="mapping-resolved muted small">Resolves to {spelled(resolved)}</span>
        )}
      </>
    );
  };
  const row = (field: ModelField) => {
    const own = problems.filter(({ setting }) => setting?.length === 2 && sameName(setting[1] ?? "", field.name));
    const dangling = ids.find((other) => other.field === field.name && other.dangling > 0);
    if (dangling) own.push({ at: { file: "" }, setting: [], warning: true, message: describeDangling(dangling) });
    const faults = own.filter(({ warning }) => !warning);
    const ofQualifier = ({ setting, code }: PlacedProblem) =>
      setting?.[0] === "qualifiers" || code === "ambiguous_qualifier";
    const column = valueIn(fields, field);
    return (
      <tbody key={field.name}>
        <tr>
          <td>
            <span className="mapping-name row">
              <span>{field.name}</span>
              {isKey(field) && <KeyRound role="img" aria-label="Key" />}
            </span>
            <span className="muted small">
              {field.references ? `refers to ${field.references.join(" or ")}` : field.type}
            </span>
          </td>
          <td>
            <Select
              className={column ? undefined : "muted"}
              aria-label={`Source of ${field.name}`}
              aria-invalid={!faults.every(ofQualifier)}
              value={named(source?.fields, column)?.name ?? column}
              placeholder={isKey(field) ? "Required" : "Not mapped"}
              options={columns}
              onChange={(column) => map(field, column)}
            />
          </td>
          <td>{examples(field)}</td>
          <td>{qualifier(field, faults.some(ofQualifier))}</td>
        </tr>
        {own.length > 0 && (
          <tr className="mapping-faults">
            <td colSpan={4}>
              <Faults
                problems={own.map((problem) => ({
                  ...problem,
                  message:
                    problem.code === "ambiguous_qualifier"
                      ? `Whose ids does ${field.name} hold? Several sources have such ids; pick one under Qualifier`
                      : problem.message,
                }))}
              />
            </td>
          </tr>
        )}
      </tbody>
    );
  };
  return (
    <div className="mapping-fields">
      <table className="table" aria-label={`Fields of ${target.name}`}>
        <thead>
          <tr>
            {["Model field", "Source field", "Examples", "Qualifier"].map((header) => (
              <th key={header} scope="col">
                {header}
              </th>
            ))}
          </tr>
        </thead>
        {[...(target.fields ?? []), ...others].map(row)}
      </table>
    </div>
  );
}
