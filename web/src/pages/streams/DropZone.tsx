import { Upload } from "lucide-react";
import { useEffect, useState } from "react";
import { classes, toast } from "@/ui";

const accepted = ".csv,.tsv,.txt,.json,.jsonl,.ndjson,.parquet,.xlsx,.gz";

interface DropZoneProps {
  title: string;
  hint: string;
  large?: boolean;
  onFile: (file: File) => void;
}

export function DropZone({ title, hint, large, onFile }: DropZoneProps) {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const stay = (event: Event) => event.preventDefault(); // a near miss would open the file in place of the page
    for (const kind of ["dragover", "drop"]) addEventListener(kind, stay);
    return () => ["dragover", "drop"].forEach((kind) => removeEventListener(kind, stay));
  }, []);
  const take = (files: FileList | null) => {
    const file = files?.[0];
    if (!file) return;
    if (files.length > 1) return toast("Drop one file at a time.", "warn");
    if (accepted.split(",").some((extension) => file.name.toLowerCase().endsWith(extension))) return onFile(file);
    toast(`Tarn cannot read ${file.name}. Save it as CSV, Excel (.xlsx), JSON or Parquet.`, "danger");
  };
  return (
    <label
      className={classes("drop-zone tone-accent", large && "large", over && "over")}
      onDragOver={(event) => {
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setOver(false);
        take(event.dataTransfer.files);
      }}
    >
      <span className="state-icon">
        <Upload aria-hidden />
      </span>
      <span className="stack tight">
        <strong>{title}</strong>
        <span className="muted">{hint}</span>
      </span>
      <input
        className="sr-only"
        type="file"
        accept={accepted}
        onChange={(event) => {
          take(event.target.files);
          event.target.value = "";
        }}
      />
    </label>
  );
}
