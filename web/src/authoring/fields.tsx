import { ArrowLeft, X } from "lucide-react";
import { useId, useState, type ComponentProps, type ReactNode } from "react";
import { FormField, IconButton, Input, Select, toneIcons, type Option } from "@/ui";
import { asText, type Settings } from "./settings";
import type { Draft, PlacedProblem } from "./useDraft";

/** Asks for a new definition's name. */
export function NameField<State>({ draft }: { draft: Draft<State> }) {
  return (
    !draft.base && (
      <FormField label="Name" error={draft.badName}>
        <Input value={draft.name} onChange={draft.setName} />
      </FormField>
    )
  );
}

const schedules = [
  { value: "on_change", label: "When its inputs change" },
  { value: "manual", label: "Only when asked" },
  { value: "0 * * * *", label: "Every hour" },
  { value: "0 6 * * *", label: "Every day at 06:00" },
  { value: "custom", label: "By a cron line…" },
];

interface ScheduleFieldProps {
  settings: Settings;
  change: (changes: Settings) => void;
  hint?: ReactNode;
}

export function ScheduleField({ settings, change, hint }: ScheduleFieldProps) {
  const schedule = asText(settings.schedule) || "on_change";
  const [typing, setTyping] = useState(false);
  const custom = typing || !schedules.some(({ value }) => value === schedule);
  const pick = (value: string) => {
    setTyping(value === "custom");
    if (value === "on_change" || value === "manual")
      change({ schedule: value === "manual" ? value : "", timezone: "" });
    else change({ schedule: value === "custom" ? "0 6 * * 1" : value });
  };
  return (
    <>
      <FormField label="Runs" hint={hint}>
        <Select value={custom ? "custom" : schedule} options={schedules} onChange={pick} />
      </FormField>
      {custom && (
        <FormField label="Cron line">
          <Input
            className="mono"
            value={asText(settings.schedule)}
            onFocus={() => setTyping(true)}
            onChange={(schedule) => change({ schedule })}
          />
        </FormField>
      )}
      {(custom || schedule.includes(" ")) && (
        <FormField label="Time zone">
          <Suggesting
            placeholder="UTC"
            suggestions={Intl.supportedValuesOf("timeZone")}
            value={asText(settings.timezone)}
            onChange={(timezone) => change({ timezone })}
          />
        </FormField>
      )}
    </>
  );
}

/** A text box that offers some values, and takes any. */
export function Suggesting({
  suggestions,
  ...rest
}: ComponentProps<typeof Input> & { suggestions: readonly string[] }) {
  const id = useId();
  return (
    <>
      <Input list={id} {...rest} />
      <datalist id={id}>
        {suggestions.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </>
  );
}

interface ChipsProps {
  label: string;
  values: string[];
  onChange: (values: string[]) => void;
  /** With options, values are picked and not typed. */
  options?: readonly Option[];
  suggestions?: readonly string[];
  placeholder?: string;
  /** The order matters, and can be changed. */
  ordered?: boolean;
}

/** A list of values. Typed text is the last of them from its first key, so that no save can miss it. */
export function Chips({
  label,
  values: all,
  onChange,
  options,
  suggestions = [],
  placeholder = "Add…",
  ordered,
}: ChipsProps) {
  const [typing, setTyping] = useState<{ text: string; after: number }>();
  const values = all.slice(0, typing?.after);
  const add = (value: string) => onChange(value === "" || values.includes(value) ? values : [...values, value]);
  const type = (text: string) => {
    setTyping({ text, after: values.length });
    add(text);
  };
  const left = options?.filter((option) => !values.includes(typeof option === "string" ? option : option.value));
  return (
    <div className="chips row wrap">
      {values.map((value, i) => (
        <span key={i} className="chip row">
          {ordered && i > 0 && (
            <IconButton
              small
              label={`Move ${value} earlier`}
              icon={ArrowLeft}
              onClick={() => onChange(all.toSpliced(i, 1).toSpliced(i - 1, 0, value))}
            />
          )}
          <span>{value}</span>
          <IconButton small label={`Remove ${value}`} icon={X} onClick={() => onChange(all.toSpliced(i, 1))} />
        </span>
      ))}
      {left ? (
        <Select
          disabled={left.length === 0}
          className="muted"
          aria-label={label}
          value=""
          placeholder={placeholder}
          options={left}
          onChange={add}
        />
      ) : (
        <Suggesting
          aria-label={label}
          placeholder={placeholder}
          suggestions={suggestions}
          value={typing?.text ?? ""}
          onChange={type}
          onBlur={() => setTyping(undefined)}
          onKeyDown={(event) => event.key === "Enter" && setTyping(undefined)}
        />
      )}
    </div>
  );
}

/** Problems, beside the part of a form that has them. */
export function Faults({ problems }: { problems: PlacedProblem[] }) {
  return problems.map(({ message, warning }) => {
    const Icon = toneIcons[warning ? "warn" : "danger"];
    return (
      <p
        key={message}
        className={`fault row top tone-${warning ? "warn" : "danger"}`}
        role={warning ? undefined : "alert"}
      >
        <Icon aria-hidden />
        <span>{message}</span>
      </p>
    );
  });
}
