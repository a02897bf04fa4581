import { type KeyboardEvent, useEffect, useId, useState } from "react";
import { type LakeObject, useObjects } from "@/api";
import { plural } from "@/format";
import { Dialog, Input } from "@/ui";
import { KindIcon } from "../KindIcon";
import { type Kind, kindOf, kinds } from "../model/kinds";

interface AddDialogProps {
  /** The label of the node that the new one will read. */
  after: string | undefined;
  onKind: (kind: Kind) => void;
  onObject: (object: LakeObject) => void;
  onClose: () => void;
}

/** Finds any kind of node, or an object to load, by typing. */
export function AddDialog({ after, onKind, onObject, onClose }: AddDialogProps) {
  const [search, setSearch] = useState("");
  const [active, setActive] = useState(0);
  const id = useId();
  const { objects } = useObjects();
  const wanted = search.trim().toLowerCase();
  const all = [
    ...kinds.map((kind) => ({
      kind,
      section: kind.section,
      name: kind.name,
      about: kind.about,
      choose: () => onKind(kind),
    })),
    ...objects.map((object) => ({
      kind: kindOf("load"),
      section: "Objects",
      name: object.name,
      choose: () => onObject(object),
      about: `Read its ${plural(object.fields.filter((field) => !field.system).length, "field")}`,
    })),
  ];
  const rank = ({ name, about }: (typeof all)[number]) =>
    [
      name.toLowerCase() === wanted,
      name.toLowerCase().startsWith(wanted),
      name.toLowerCase().includes(wanted),
      about.toLowerCase().includes(wanted),
    ].indexOf(true);
  const found = all.filter((choice) => rank(choice) >= 0).sort((a, b) => rank(a) - rank(b));
  const sections = Map.groupBy(found, (choice) => (wanted ? "Matches" : choice.section));
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  function press(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    setActive((active + step + found.length) % Math.max(found.length, 1));
  }

  return (
    <Dialog
      title={after ? `Add a node after ${after}` : "Add a node"}
      wide
      onClose={onClose}
      onSubmit={() => found[active]?.choose()}
    >
      <Input
        role="combobox"
        aria-label="Search nodes and objects"
        placeholder="Search nodes and objects"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={found.length > 0 ? `${id}-${active}` : undefined}
        value={search}
        onKeyDown={press}
        onChange={(text) => {
          setSearch(text);
          setActive(0);
        }}
      />
      <div
        id={id}
        className="builder-choices"
        role="listbox"
        aria-label="Nodes and objects"
        tabIndex={0}
        onKeyDown={press}
      >
        {[...sections].map(([section, choices]) => (
          <div key={section} role="group" aria-label={section}>
            <div className="builder-heading" aria-hidden>
              {section}
            </div>
            {choices.map((choice) => (
              <div
                key={found.indexOf(choice)}
                id={`${id}-${found.indexOf(choice)}`}
                role="option"
                aria-selected={choice === found[active]}
                className="row"
                onClick={choice.choose}
              >
                <KindIcon kind={choice.kind} />
                <span className="grow">
                  <strong className="breaks">{choice.name}</strong>{" "}
                  <span className="muted small breaks">{choice.about}</span>
                </span>
              </div>
            ))}
          </div>
        ))}
      </div>
      {found.length === 0 && <p className="muted">Nothing matches. Try a word such as join, date or rename.</p>}
    </Dialog>
  );
}
