import { Check, FileQuestion, Save, Trash2 } from "lucide-react";
import { Fragment, useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { useNavigate, useParams } from "react-router";
import { toJSON, useDefinition, useRemoveDefinition, type Definition, type ObjectStatus, type Section } from "@/api";
import { TryButton } from "@/pages/branches/TryButton";
import {
  Badge,
  Button,
  Confirm,
  Dialog,
  Empty,
  ErrorNotice,
  IconButton,
  LinkButton,
  Loaded,
  Notice,
  Page,
  Problems,
  RunButton,
  StateBadge,
  toast,
  UnsavedGuard,
} from "@/ui";
import "./authoring.css";
import { RenameButton } from "./Rename";
import { RunNotices } from "./RunNotices";
import { isTakeOver, TakeOverDialog } from "./TakeOver";
import { contentOf, type Content, type Draft } from "./useDraft";

interface Back {
  to: string;
  label: string;
}

interface EditingProps {
  section: Section;
  back: Back;
  children: (saved: Definition | undefined) => ReactNode;
}

/** Finds the definition that the address names, if it names one. An open editor outlasts its removal from the file. */
export function Editing({ section, back, children }: EditingProps) {
  const { name } = useParams();
  const { query, definition } = useDefinition(section, name);
  const [opened, setOpened] = useState<string>();
  if (definition && opened !== name) setOpened(name);
  if (query.data && (name === undefined || definition || opened === name))
    return <Fragment key={name}>{children(definition)}</Fragment>;
  return (
    <Page title={name ?? back.label} back={back} fill>
      <Loaded query={query}>
        {() => (
          <Empty
            icon={FileQuestion}
            title={`There is no ${name}`}
            action={<LinkButton to={back.to}>Back to {back.label}</LinkButton>}
          >
            It may have been renamed or removed, or its file may have a fault that the pipeline map shows.
          </Empty>
        )}
      </Loaded>
    </Page>
  );
}

interface EditorPageProps<State> {
  draft: Draft<State>;
  noun: string;
  back: Back;
  status: ObjectStatus | undefined;
  actions?: ReactNode;
  fill?: boolean;
  /** It is a step, and so can be run by its name. */
  runs?: boolean;
  children: ReactNode;
}

/** The frame of every editor: its state, Save, Run now and Delete, and what stands in the way of saving. */
export function EditorPage<State>({
  draft,
  noun,
  back,
  status,
  actions,
  fill,
  runs = true,
  children,
}: EditorPageProps<State>) {
  const { base, dirty, check } = draft;
  const [deleting, setDeleting] = useState(false);
  const [answered, setAnswered] = useState<Error>();
  const unsaved = dirty || !base || draft.saving;
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (unsaved && !draft.conflict) void draft.save();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
  return (
    <Page
      title={base?.name ?? `New ${noun}`}
      back={back}
      fill={fill}
      about={
        <>
          {base && status && <StateBadge state={status.state} title={status.detail} />}
          {base && dirty && <Badge tone="warn">Unsaved changes</Badge>}
          {base && (
            <span className="mono truncate">
              {base.at.file}:{base.at.line}
            </span>
          )}
        </>
      }
      actions={
        <>
          {base && <IconButton label={`Delete ${noun}`} icon={Trash2} onClick={() => setDeleting(true)} />}
          {base && <RenameButton definition={base} dirty={dirty} />}
          {actions}
          {unsaved ? (
            <TryButton
              section={draft.section}
              name={draft.name}
              body={{ ...draft.content, revision: base?.revision }}
              disabled={draft.conflict || !!draft.missing || !!draft.badName || check.faulty}
              onPromoted={() => void draft.promoted()}
            />
          ) : (
            runs && <RunButton names={[base.name]} />
          )}
          <Button
            variant={unsaved ? "primary" : undefined}
            icon={unsaved ? Save : Check}
            title="Ctrl+S"
            busy={draft.saving}
            disabled={!unsaved || draft.conflict}
            onClick={() => void draft.save()}
          >
            {unsaved ? "Save" : "Saved"}
          </Button>
        </>
      }
    >
      <div className="editor-notices stack">
        {draft.conflict ? <Conflict draft={draft} /> : <ErrorNotice error={draft.refusal ?? check.error} />}
        {!draft.refusal && <Problems problems={check.elsewhere} />}
        {base && !dirty && status && <RunNotices status={status} />}
      </div>
      {children}
      <UnsavedGuard when={dirty} />
      {draft.refusal && isTakeOver(draft.refusal) && answered !== draft.refusal && (
        <TakeOverDialog
          refusal={draft.refusal}
          onConfirm={() => void draft.save(true)}
          onClose={() => setAnswered(draft.refusal)}
        />
      )}
      {deleting && base && (
        <Delete section={draft.section} definition={base} back={back} onClose={() => setDeleting(false)} />
      )}
    </Page>
  );
}

const show = ({ settings, text }: Content) => [toJSON(settings, 2), text].filter(Boolean).join("\n\n");

function Conflict<State>({ draft }: { draft: Draft<State> }) {
  const [comparing, setComparing] = useState(false);
  const { saved, name } = draft;
  if (!saved) {
    return (
      <Notice
        tone="warn"
        action={
          <Button small onClick={() => draft.rebase(true)}>
            Keep as a new definition
          </Button>
        }
      >
        {name} is no longer in the project’s files, or its file cannot be read. Your version is still here.
      </Notice>
    );
  }
  const footer = (
    <>
      <Button onClick={() => draft.rebase(true)}>Keep mine, to replace the file’s</Button>
      <Button variant="primary" onClick={() => draft.rebase(false)}>
        Discard mine, and load the file’s
      </Button>
    </>
  );
  return (
    <>
      <Notice
        tone="danger"
        action={
          <Button small onClick={() => setComparing(true)}>
            Compare
          </Button>
        }
      >
        {name} was changed in {saved.at.file} while you were editing. Nothing was overwritten. Compare the two versions
        to go on.
      </Notice>
      {comparing && (
        <Dialog wide title={`Two versions of ${name}`} onClose={() => setComparing(false)} footer={footer}>
          <div className="columns">
            <Version title="Mine" text={show(draft.content)} other={show(contentOf(saved))} />
            <Version title={`In ${saved.at.file}`} text={show(contentOf(saved))} other={show(draft.content)} />
          </div>
        </Dialog>
      )}
    </>
  );
}

function Version({ title, text, other }: { title: string; text: string; other: string }) {
  const shared = new Set(other.split("\n"));
  return (
    <section className="stack tight">
      <h3>{title}</h3>
      <pre className="editor-version" tabIndex={0}>
        {text.split("\n").map((line, i) => (shared.has(line) ? `${line}\n` : <mark key={i}>{`${line}\n`}</mark>))}
      </pre>
    </section>
  );
}

function Delete({
  section,
  definition,
  back,
  onClose,
}: {
  section: Section;
  definition: Definition;
  back: Back;
  onClose: () => void;
}) {
  const remove = useRemoveDefinition();
  const navigate = useNavigate();
  const { name, revision } = definition;
  const onSuccess = () => {
    toast(`Deleted ${name}.`);
    void navigate(back.to, { state: { saved: true } });
  };
  return (
    <Confirm
      title={`Delete ${name}?`}
      action="Delete"
      busy={remove.isPending}
      onClose={onClose}
      onConfirm={() => remove.mutate({ section, name, revision }, { onSuccess })}
    >
      <p>
        Its definition is taken out of {definition.at.file}.
        {section !== "checks" && " Its data is kept until you drop it."}
      </p>
      <ErrorNotice error={remove.error} />
    </Confirm>
  );
}
