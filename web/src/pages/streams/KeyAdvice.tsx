import type { Schemas } from "@/api";
import { Button, Checkbox, Notice } from "@/ui";
import type { ReviewedField } from "./settings";

const rowKey = "_row";

interface KeyAdviceProps {
  proposal: Schemas["ScaffoldProposal"];
  fields: ReviewedField[];
  /** Gets the proposed names of the key's fields. */
  onChoose: (key: string[]) => void;
  replaces: boolean;
  onReplaces: (replaces: boolean) => void;
}

const sameKey = (a: string[], b: string[]) => a.length === b.length && a.every((name) => b.includes(name));

/** What the ticked key means for later files and, if Tarn had to guess, the other keys that fit this one. */
export function KeyAdvice({ proposal, fields, onChoose, replaces, onReplaces }: KeyAdviceProps) {
  const key = fields.filter((field) => field.loaded && field.isKey);
  const chosen = key.length === 0 ? [rowKey] : key.map((field) => field.proposed.name);
  const guess = proposal.key_guess;
  const offered = [proposal.key, ...(guess?.alternatives ?? [])].map((names) => names ?? []);
  const others = offered.filter((names) => !sameKey(names, chosen));
  const label = (names: string[]) =>
    names.map((name) => fields.find((field) => field.proposed.name === name)?.name ?? "no key").join(" and ");
  const isUnique = key.some((field) => field.proposed.unique) || others.length < offered.length;
  return (
    <>
      {guess && (
        <Notice tone="warn">
          <p>The proposed key is a guess: {guess.reason}.</p>
          {others.length > 0 && (
            <div className="row key-choices" role="group" aria-label="Other keys">
              {others.map((names) => (
                <Button key={names.join()} small onClick={() => onChoose(names)}>
                  Use {label(names)}
                </Button>
              ))}
            </div>
          )}
        </Notice>
      )}
      {key.length === 0 ? (
        <Notice action={<Checkbox label="Each upload replaces all rows" checked={replaces} onChange={onReplaces} />}>
          With no key, rows are known by their place in the file.{" "}
          {replaces
            ? "A later file takes the place of this one."
            : "A later file adds all of its rows, unless it has an earlier file's name and so takes its place."}
        </Notice>
      ) : isUnique ? (
        <Notice>A later file updates the rows with the same {label(chosen)}, and adds the rest.</Notice>
      ) : (
        <Notice tone="warn">
          {key.length === 1
            ? `${label(chosen)} repeats or is empty in some rows.`
            : `Check that ${label(chosen)} together tell rows apart.`}{" "}
          Where a key repeats the later row wins, and a row without one is rejected.
        </Notice>
      )}
    </>
  );
}
