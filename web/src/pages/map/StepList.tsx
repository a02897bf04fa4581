import { useState } from "react";
import { Input, KindIcon, StateBadge } from "@/ui";
import { worstFirst, type Step } from "./model";

interface StepListProps {
  steps: Step[];
  chosen?: string;
  onChoose: (id: string) => void;
}

/** Every step by its whole name, with those in trouble first. */
export function StepList({ steps, chosen, onChoose }: StepListProps) {
  const [search, setSearch] = useState("");
  const rank = ({ status }: Step) => worstFirst.indexOf(status?.state ?? "not built");
  const found = steps
    .filter(({ id }) => id.includes(search.trim().toLowerCase()))
    .toSorted((a, b) => rank(a) - rank(b));
  return (
    <nav className="map-list" aria-label="Steps">
      <Input type="search" aria-label="Find a step" placeholder="Find a step" value={search} onChange={setSearch} />
      <div className="grow scroll">
        {found.map(({ id, defined, state }) => (
          <button key={id} type="button" className="row" aria-pressed={id === chosen} onClick={() => onChoose(id)}>
            <KindIcon kind={defined.kind} />
            <span className="grow">{defined.name}</span>
            {state !== "fresh" && <StateBadge state={state} />}
          </button>
        ))}
        {found.length === 0 && <p className="pad muted">No step has that name.</p>}
      </div>
    </nav>
  );
}
