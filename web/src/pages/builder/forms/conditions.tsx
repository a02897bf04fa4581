import type { ReactNode } from "react";
import { Input, Select } from "@/ui";
import type { Json, Place } from "../model/json";
import { joinAll, unusedConditions, withCondition, withoutCondition } from "../model/logic";
import { inWords } from "../model/reports";
import { Rows } from "./controls";

interface ConditionsProps {
  /** The object that holds the conditions and their logic, under these two keys. */
  at: Place;
  termsKey: string;
  logicKey: string;
  blank: Json;
  boxed?: boolean;
  children: (term: Place, index: number) => ReactNode;
}

/** A list of conditions, whose logic follows when one is added or removed. */
export function Conditions({ at, termsKey, logicKey, blank, boxed, children }: ConditionsProps) {
  const [terms, logic] = [at.at(termsKey), at.at(logicKey)];
  const count = terms.list.length;
  const set = (list: Json[], text: string | undefined) =>
    at.assign(logic.text === "" ? { [termsKey]: list } : { [termsKey]: list, [logicKey]: text });
  return (
    <>
      <Rows
        noun="condition"
        boxed={boxed}
        rows={terms.items.map(children)}
        onAdd={() => set([...terms.list, blank], withCondition(logic.text, count))}
        onRemove={(i) => set(terms.list.toSpliced(i, 1), withoutCondition(logic.text, i, count))}
      />
      {(count > 1 || logic.text !== "") && <Logic at={logic} count={count} />}
    </>
  );
}

const modes = [
  { value: "all", label: "All must hold" },
  { value: "any", label: "Any may hold" },
  { value: "custom", label: "Custom logic" },
];

/** Whether all of some terms must hold, or any, or as the user writes. */
function Logic({ at, count }: { at: Place; count: number }) {
  const mode = at.text === "" ? "all" : at.text === joinAll("OR", count) ? "any" : "custom";
  const unused = unusedConditions(at.text, count).map(String);
  return (
    <>
      <div className="builder-row">
        <Select
          aria-label="Logic"
          value={mode}
          options={modes}
          onChange={(chosen) => at.set({ any: joinAll("OR", count), custom: joinAll("AND", count) }[chosen])}
        />
        {mode !== "all" && (
          <Input
            aria-label="Custom logic"
            className="mono"
            value={at.text}
            onChange={(text) => at.set(text || " ", at.path)}
          />
        )}
      </div>
      {unused.length > 0 && (
        <p className="toned tone-warn small">
          The logic leaves out {inWords(unused)}, which {unused.length > 1 ? "have" : "has"} no effect.
        </p>
      )}
    </>
  );
}
