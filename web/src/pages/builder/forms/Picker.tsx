import { Calendar, ChevronDown, Hash, type LucideIcon, ToggleLeft, Type } from "lucide-react";
import { type KeyboardEvent, useId, useLayoutEffect, useRef, useState } from "react";
import { Input } from "@/ui";
import { type Family, familyOf } from "../model/names";

export interface Pickable {
  name: string;
  type?: string;
}

const icons: Record<Family, LucideIcon> = { text: Type, number: Hash, time: Calendar, boolean: ToggleLeft };

export function TypeIcon({ type }: { type: string | undefined }) {
  const Icon = icons[familyOf(type)];
  return type === undefined ? null : <Icon className="muted" aria-hidden />;
}

interface PickerProps {
  label: string;
  value: string;
  options: readonly Pickable[];
  onChange: (name: string) => void;
  placeholder?: string;
  invalid?: boolean;
}

const mostShown = 200;

/** Chooses a name from a list that narrows as the user types. With no list to offer, it takes what is typed. */
export function Picker({ label, value, options, onChange, placeholder = "Choose a field", invalid }: PickerProps) {
  /** Undefined while the list is closed. */
  const [search, setSearch] = useState<string>();
  const [active, setActive] = useState(0);
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const id = useId();
  const isOpen = search !== undefined;
  const wanted = search?.toLowerCase() ?? "";
  const rank = ({ name }: Pickable) =>
    [name.toLowerCase() === wanted, name.toLowerCase().startsWith(wanted), name.toLowerCase().includes(wanted)].indexOf(
      true,
    );
  const found =
    options.length === 0 && search
      ? [{ name: search }]
      : options
          .filter((option) => rank(option) >= 0)
          .sort((a, b) => rank(a) - rank(b))
          .slice(0, mostShown);

  // The list is in the top layer, so that no scrolling panel cuts it off.
  useLayoutEffect(() => {
    if (!isOpen || !input.current || !list.current) return;
    const { left, top, bottom, width } = input.current.getBoundingClientRect();
    const { style } = list.current;
    Object.assign(style, { left: `${left}px`, minWidth: `${Math.max(width, 200)}px` });
    list.current.showPopover();
    if (bottom + list.current.offsetHeight > innerHeight) style.bottom = `${innerHeight - top + 2}px`;
    else style.top = `${bottom + 2}px`;
  }, [isOpen]);
  useLayoutEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active, isOpen]);

  function open() {
    setSearch("");
    setActive(
      Math.max(
        0,
        options.slice(0, mostShown).findIndex(({ name }) => name === value),
      ),
    );
  }

  function choose(option: Pickable | undefined) {
    if (option) onChange(option.name);
    setSearch(undefined);
  }

  /** Text that can mean only one name is not lost to a save, or a click elsewhere. */
  function settle() {
    const [first] = found;
    choose(search && first && (found.length === 1 || rank(first) === 0) ? first : undefined);
  }

  function press(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.ctrlKey || event.metaKey) return ["s", "Enter"].includes(event.key) ? settle() : undefined;
    if (event.key === "Tab" && search) return choose(found[active]);
    if (!isOpen && (step !== undefined || event.key === "Enter")) open();
    else if (isOpen && step !== undefined) setActive((active + step + found.length) % Math.max(found.length, 1));
    else if (isOpen && (event.key === "Enter" || event.key === "Escape"))
      choose(event.key === "Enter" ? found[active] : undefined);
    else return;
    event.preventDefault();
  }

  return (
    <div className="builder-picker">
      <Input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-autocomplete="list"
        aria-expanded={isOpen}
        aria-invalid={invalid}
        aria-controls={isOpen ? id : undefined}
        aria-activedescendant={isOpen && found[active] ? `${id}-${active}` : undefined}
        value={search ?? value}
        title={value}
        placeholder={(isOpen && value) || placeholder}
        onFocus={(event) => event.target.select()}
        onBlur={settle}
        onClick={() => (isOpen ? setSearch(undefined) : open())}
        onKeyDown={press}
        onChange={(text) => {
          setSearch(text);
          setActive(0);
        }}
      />
      <ChevronDown aria-hidden />
      {isOpen && (
        <div
          ref={list}
          id={id}
          className="builder-options"
          popover="manual"
          role="listbox"
          aria-label={label}
          tabIndex={-1}
          onMouseDown={(event) => event.preventDefault()}
        >
          {found.map((option, i) => (
            <div
              key={option.name}
              id={`${id}-${i}`}
              className="row"
              role="option"
              aria-label={option.name}
              aria-selected={i === active}
              onClick={() => choose(option)}
            >
              <TypeIcon type={option.type} />
              <span className="grow">{option.name}</span>
              <span className="muted small">{option.type}</span>
            </div>
          ))}
          {found.length === 0 && (
            <div className="muted" role="option" aria-selected={false} aria-disabled>
              {options.length > 0 ? "Nothing matches" : "Nothing to offer yet; type a name"}
            </div>
          )}
        </div>
      )}
    </div>
  );
}
