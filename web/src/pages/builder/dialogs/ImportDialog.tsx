import { useMutation } from "@tanstack/react-query";
import { FolderOpen, Upload } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { api, ApiError, reloadDefinitions, type Schemas, useDefinitions } from "@/api";
import { nameFault } from "@/authoring/names";
import { isTakeOver, TakeOverDialog } from "@/authoring/TakeOver";
import { capitalize, plural } from "@/format";
import { kindOf } from "@/kinds";
import { editLink } from "@/links";
import { Button, Dialog, ErrorNotice, Input, Notice, Problems, Table } from "@/ui";
import { FileButton } from "../FileButton";

type Report = Schemas["ImporterReport"];

interface Upload {
  files: File[];
  name?: string;
  replace?: boolean;
  take_over?: boolean;
}

/** What fits a request to the server, once it is written in base 64. */
const mostMiB = 20;

/** The folders that an import passes over, and that can be large. */
const passedOver = /\/(\.[^/]*|node_modules|staticresources)\//;

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new ApiError(400, `${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}

async function upload({ files, ...options }: Upload): Promise<Report> {
  const wanted = files.filter((file) => !passedOver.test(file.webkitRelativePath));
  if (wanted.length === 0) throw new ApiError(400, "That folder has no file to import.");
  if (wanted.reduce((bytes, file) => bytes + file.size, 0) > mostMiB << 20)
    throw new ApiError(413, `That is more than ${mostMiB} MiB. Zip the kit's folder, or use tarn import.`);
  const contents = wanted.map(async (file) => ({
    path: file.webkitRelativePath || file.name,
    content: await base64(file),
  }));
  return api("POST /definitions/import", { body: { ...options, files: await Promise.all(contents) } });
}

/** Imports an export or a data kit, and says what came of it. */
export function ImportDialog({ onClose }: { onClose: () => void }) {
  const importing = useMutation({ mutationFn: upload, onSuccess: reloadDefinitions });
  const { data: report, variables, error } = importing;
  if (error && variables && isTakeOver(error)) {
    const confirm = () => importing.mutate({ ...variables, take_over: true });
    return <TakeOverDialog refusal={error} onConfirm={confirm} onClose={importing.reset} />;
  }
  if (report && variables) {
    const again = (options: Omit<Upload, "files">) => importing.mutate({ files: variables.files, ...options });
    return <Imported report={report} again={again} onClose={onClose} />;
  }
  const chooser = { busy: importing.isPending, onFiles: (files: File[]) => importing.mutate({ files }) };
  return (
    <Dialog
      title="Import from Data 360"
      onClose={onClose}
      footer={
        <>
          <FileButton folder icon={FolderOpen} {...chooser}>
            Choose a folder
          </FileButton>
          <FileButton variant="primary" icon={Upload} {...chooser}>
            Choose a file
          </FileButton>
        </>
      }
    >
      <p>
        Choose a transform’s export, a recipe or an Ingestion API schema; or a data kit, as a zip file or a folder.
        Definitions that the project already has are left as they are.
      </p>
      <ErrorNotice error={error} />
    </Dialog>
  );
}

interface ImportedProps {
  report: Report;
  again: (options: Omit<Upload, "files">) => void;
  onClose: () => void;
}

function Imported({ report, again, onClose }: ImportedProps) {
  const navigate = useNavigate();
  const { definitions } = useDefinitions();
  const imported = (report.definitions ?? []).map((entry) => {
    const section = kindOf(entry.kind).section;
    const definition = definitions.find((other) => other.section === section && other.name === entry.name);
    return { ...entry, link: definition && editLink(definition) };
  });
  const transforms = imported.filter(({ kind }) => kind === "transform");
  const opened = transforms.length === 1 ? transforms[0] : undefined;
  const differing = imported.filter(({ differs }) => differs).map(({ name }) => name);
  return (
    <Dialog
      title={imported.some(({ status }) => status !== "unchanged") ? "Imported" : "Nothing was imported"}
      wide
      onClose={onClose}
      footer={
        <>
          <Button onClick={onClose}>Close</Button>
          {opened?.link && (
            <Button variant="primary" onClick={() => void navigate(opened.link ?? "")}>
              Open {opened.name}
            </Button>
          )}
        </>
      }
    >
      {differing.length > 0 && <Differing names={differing} isLone={!!opened} again={again} />}
      {imported.length > 0 && (
        <Table
          label="Imported definitions"
          items={imported}
          columns={[
            { header: "Name", wrap: true, cell: ({ name, link }) => (link ? <Link to={link}>{name}</Link> : name) },
            { header: "Kind", cell: ({ kind }) => capitalize(kind) },
            { header: "Result", cell: ({ status }) => capitalize(status) },
            { header: "Detail", wrap: true, cell: ({ detail }) => detail },
          ]}
        />
      )}
      {!!report.unsupported?.length && <h3>Left out</h3>}
      <Problems problems={report.unsupported} />
      {!!report.to_supply?.length && (
        <>
          <h3>Still to supply</h3>
          <Notice>
            <ul>
              {report.to_supply.map((line) => (
                <li key={line}>{capitalize(line)}</li>
              ))}
            </ul>
          </Notice>
        </>
      )}
      <Problems problems={report.warnings} />
      {!!report.ignored?.length && <p className="muted">Of no use to Tarn: {report.ignored.join(", ")}.</p>}
    </Dialog>
  );
}

function Differing({ names, isLone, again }: { names: string[]; isLone: boolean; again: ImportedProps["again"] }) {
  const [name, setName] = useState("");
  const { definitions } = useDefinitions("transforms");
  return (
    <Notice tone="warn">
      <div className="stack tight">
        <p>
          {plural(names.length, "transform differs", "transforms differ")} from the file, and nothing was overwritten:{" "}
          {names.join(", ")}. Replacing loses the edits made here to a graph or query, and keeps schedules and keys.
        </p>
        <div className="row wrap">
          <Button onClick={() => again({ replace: true })}>Replace with the file’s</Button>
          {isLone && (
            <>
              <Input
                className="auto"
                aria-label="Another name"
                placeholder="Another name"
                value={name}
                onChange={setName}
              />
              <Button disabled={!!nameFault(name, definitions)} onClick={() => again({ name })}>
                Add beside it
              </Button>
            </>
          )}
        </div>
      </div>
    </Notice>
  );
}
