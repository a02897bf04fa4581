import { createContext, use, useId, type ComponentProps, type ReactNode } from "react";
import { classes } from "./hooks";

const Labelled = createContext<{ id?: string; "aria-describedby"?: string; "aria-invalid"?: boolean }>({});

interface FormFieldProps {
  label: ReactNode;
  hint?: ReactNode;
  error?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** Labels the one Input, Select or Textarea inside it. */
export function FormField({ label, hint, error, className, children }: FormFieldProps) {
  const id = useId();
  const note = error || hint;
  return (
    <div className={classes("field", className)}>
      <label htmlFor={id}>{label}</label>
      <Labelled value={{ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": !!error }}>
        {children}
      </Labelled>
      {note && (
        <p id={`${id}-note`} className={error ? "field-error" : undefined}>
          {note}
        </p>
      )}
    </div>
  );
}

/** A control whose onChange gets the new value in place of an event. */
type Control<Tag extends "input" | "select" | "textarea", Value> = Omit<ComponentProps<Tag>, "onChange"> & {
  onChange?: (value: Value) => void;
};

/** A control may be too narrow for its value, so a long one shows on pointing too. */
const titleOf = (value: unknown) => (typeof value === "string" && value.length > 16 ? value : undefined);

export function Input({ onChange, className, ...rest }: Control<"input", string>) {
  return (
    <input
      className={classes("input", className)}
      title={rest.type === "password" ? undefined : titleOf(rest.value)}
      autoComplete="off"
      spellCheck={false}
      onChange={(event) => onChange?.(event.target.value)}
      {...use(Labelled)}
      {...rest}
    />
  );
}

export function Textarea({ onChange, className, ...rest }: Control<"textarea", string>) {
  return (
    <textarea
      className={classes("input", className)}
      spellCheck={false}
      onChange={(event) => onChange?.(event.target.value)}
      {...use(Labelled)}
      {...rest}
    />
  );
}

export type Option<T extends string = string> = T | { value: T; label: string };

type SelectProps<T extends string> = Control<"select", T> & {
  value: T | undefined;
  options: readonly Option<T>[];
  /** The label of the empty choice. */
  placeholder?: string;
};

/** A value that is not among the options is still shown, so that opening a form never changes it. */
export function Select<T extends string = string>({
  value,
  options,
  placeholder,
  onChange,
  className,
  ...rest
}: SelectProps<T>) {
  const choices = options.map((option) => (typeof option === "string" ? { value: option, label: option } : option));
  if (value && !choices.some((choice) => choice.value === value)) choices.unshift({ value, label: value });
  return (
    <select
      className={classes("input", className)}
      value={value ?? ""}
      title={titleOf(choices.find((choice) => choice.value === value)?.label)}
      onChange={(event) => onChange?.(event.target.value as T)}
      {...use(Labelled)}
      {...rest}
    >
      {placeholder !== undefined && <option value="">{placeholder}</option>}
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

export function Checkbox({ label, onChange, ...rest }: Control<"input", boolean> & { label?: ReactNode }) {
  return (
    <label className="checkbox">
      <input type="checkbox" onChange={(event) => onChange?.(event.target.checked)} {...rest} />
      {label}
    </label>
  );
}
