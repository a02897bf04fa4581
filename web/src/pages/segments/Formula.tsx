import { useObjects } from "@/api";
import type { PlacedProblem } from "@/authoring/useDraft";
import { CodeEditor, useFunctions } from "@/editor";

interface FormulaProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  fields?: { name: string; type: string }[];
  problems: PlacedProblem[];
  /** A whole query, and not a condition. */
  query?: boolean;
}

/** The part of a segment that is written in SQL. */
export function Formula({ label, value, onChange, fields, problems, query }: FormulaProps) {
  const { objects } = useObjects();
  const functions = useFunctions();
  return (
    <div className="grow">
      <CodeEditor
        language="sql"
        label={label}
        value={value}
        onChange={onChange}
        fields={fields}
        objects={objects}
        functions={functions}
        errors={problems}
        minLines={query ? 5 : 1}
        placeholder={query ? undefined : "A condition in SQL"}
      />
    </div>
  );
}
