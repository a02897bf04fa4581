import { useMutation } from "@tanstack/react-query";
import { Download, FolderOpen } from "lucide-react";
import { useState } from "react";
import { api, type ApiError, saveFile } from "@/api";
import { CodeEditor, type EditorError } from "@/editor";
import { capitalize } from "@/format";
import { Button, Dialog, toast } from "@/ui";
import { FileButton } from "../FileButton";
import { type Draft, withDocument } from "../model/draft";
import { type Json, parseJson, printJson } from "../model/json";
import type { NodeReport } from "../model/reports";
import { asRequest } from "../model/request";

/** The size of the largest export that the server reads. */
const largest = 16 << 20;

export function downloadJson(name: string, value: Json) {
  saveFile(`${name}.json`, new Blob([printJson(value, 2), "\n"], { type: "application/json" }));
}

function placed({ message, problems: [problem] }: ApiError): EditorError {
  return { line: problem?.at.line, message: capitalize(problem?.message ?? message) };
}

interface JsonDialogProps {
  name: string;
  draft: Draft;
  reports: readonly NodeReport[];
  onReplace: (draft: Draft) => void;
  onClose: () => void;
}

/** The graph as Data 360 writes it, to download, edit, or replace with an export. */
export function JsonDialog({ name, draft, reports, onReplace, onClose }: JsonDialogProps) {
  const [original] = useState(() => printJson(draft.document, 2));
  const [text, setText] = useState(original);
  const apply = useMutation({
    mutationFn: async () => parseJson((await api("POST /unwrap", { body: { content: text } })).document),
    onSuccess: (document) => {
      onReplace(withDocument(draft, document));
      onClose();
    },
  });
  const open = (file: File) => {
    if (file.size > largest) toast(new Error(`${file.name} is larger than 16 MiB. Export one transform at a time.`));
    else file.text().then(setText, (error: Error) => toast(error));
  };
  const isEdited = text !== original;
  return (
    <Dialog
      title="Data 360 JSON"
      wide
      unsaved={isEdited}
      onClose={onClose}
      footer={
        <>
          <Button icon={Download} disabled={isEdited} onClick={() => downloadJson(name, draft.document)}>
            Download
          </Button>
          <Button
            icon={Download}
            disabled={isEdited}
            title="The body of POST /ssot/data-transforms, with each output's fields and key"
            onClick={() => downloadJson(name, asRequest(name, draft, reports))}
          >
            Download as an API request
          </Button>
          <span className="grow" />
          <FileButton icon={FolderOpen} onFiles={([file]) => file && open(file)}>
            Open a file
          </FileButton>
          <Button variant="primary" disabled={!isEdited} busy={apply.isPending} onClick={() => apply.mutate()}>
            Apply
          </Button>
        </>
      }
    >
      <p className="muted">
        Edit this, or replace it with an export from Data 360 or a CRM Analytics recipe. Applying can be undone.
      </p>
      <div className="builder-json">
        <CodeEditor
          language="json"
          label="Graph as JSON"
          fill
          value={text}
          onChange={setText}
          errors={apply.error ? [placed(apply.error)] : []}
        />
      </div>
    </Dialog>
  );
}
