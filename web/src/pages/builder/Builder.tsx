import { useMutation } from "@tanstack/react-query";
import { Braces, CalendarClock, Play, Save } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { useNavigate } from "react-router";
import { ApiError, changeAndRun, failureOf, type ObjectStatus, useStatus } from "@/api";
import { RenameButton } from "@/authoring/Rename";
import { RunNotices } from "@/authoring/RunNotices";
import { describeSchedule } from "@/authoring/schedule";
import { asSettings } from "@/authoring/settings";
import { isTakeOver, TakeOverDialog } from "@/authoring/TakeOver";
import { plural } from "@/format";
import { stepID } from "@/kinds";
import { TryButton } from "@/pages/branches/TryButton";
import {
  Ago,
  announce,
  Badge,
  Button,
  Confirm,
  ErrorNotice,
  Notice,
  Page,
  StateBadge,
  toast,
  UnsavedGuard,
} from "@/ui";
import { ConflictDialog } from "./dialogs/ConflictDialog";
import { JsonDialog } from "./dialogs/JsonDialog";
import { NameDialog } from "./dialogs/NameDialog";
import { ScheduleDialog } from "./dialogs/ScheduleDialog";
import { bodyToSave, withSettings } from "./model/draft";
import { definitionsOf } from "./model/graph";
import { Place } from "./model/json";
import { plainObject } from "./model/names";
import { type Stored, useDraft } from "./useDraft";
import { useInspection } from "./useInspection";
import { useShortcuts } from "./useShortcuts";
import { Workspace } from "./Workspace";

/** What the server calls a transform that has no name yet. */
const unnamed = "this new transform";

/** A request to save, with what the user has agreed to on its way. */
interface Saving {
  name: string | undefined;
  thenRun: boolean;
  despiteDuplicates?: boolean;
  takeOver?: boolean;
}

/** Saving may start a run of its own, so all that the transform did since is told. */
async function runAfter({ name, store }: { name: string; store: () => Promise<void> }) {
  const { run, steps } = await changeAndRun(stepID({ kind: "transform", name }), name, store);
  if (run.state !== "succeeded") throw new ApiError(422, failureOf(run));
  announce({ ...run, report: { ...run.report, steps } });
}

export function Builder({ onDisk }: { onDisk: Stored | undefined }) {
  const editor = useDraft(onDisk);
  const { name, draft, isDirty, save } = editor;
  const definitions = definitionsOf(new Place(draft.document));
  const [chosen, setDefinition] = useState(0);
  const definition = Math.min(chosen, definitions.length - 1);
  const inspection = useInspection(name ?? unnamed, draft, definition);
  const [selected, setSelected] = useState<string>();
  const [open, setOpen] = useState<"duplicates" | "name" | "take over" | "schedule" | "json" | "conflict">();
  const [asked, setAsked] = useState<Saving>({ name, thenRun: false });
  const isAtWork = useRef(false);
  const navigate = useNavigate();
  const run = useMutation({ mutationFn: runAfter });
  const outputs =
    useStatus().data?.objects?.filter((object) => object.kind === "transform" && object.name === name) ?? [];
  const close = () => setOpen(undefined);

  const faulty = inspection.all.filter((node) => node.faults.length > 0 || node.duplicates);
  const duplicates = faulty.find((node) => node.duplicates)?.duplicates;
  const showFault = () => {
    setDefinition(faulty[0]?.definition ?? definition);
    setSelected(faulty[0]?.id);
  };

  async function saveAs(wanted: string, { thenRun, takeOver = false }: Saving) {
    const store = async () => {
      if (!isDirty) return;
      const saved = await save.mutateAsync({ name: wanted, takeOver });
      close();
      if (name === undefined)
        await navigate(`/transforms/${encodeURIComponent(saved.name)}`, { replace: true, state: { saved: true } });
      if (!thenRun) toast(`Saved ${saved.name}.`);
    };
    run.reset();
    await (thenRun ? run.mutateAsync({ name: wanted, store }) : store());
  }

  function attempt(saving: Saving) {
    if (isAtWork.current) return;
    setAsked(saving);
    save.reset();
    const blocker =
      inspection.isCurrent && isDirty ? inspection.problems.find((problem) => !problem.warning) : undefined;
    if (inspection.isCurrent && isDirty && faulty.some((node) => !node.unused && node.faults.length > 0)) {
      showFault();
      toast("Mend the marked nodes first. Nothing was saved.", "warn");
    } else if (blocker) {
      setSelected(undefined);
      toast("The transform is not complete. Nothing was saved.", "warn");
    } else if (isDirty && duplicates && !saving.despiteDuplicates) {
      showFault();
      setOpen("duplicates");
    } else if (saving.name === undefined) {
      setOpen("name");
    } else {
      isAtWork.current = true;
      saveAs(saving.name, saving)
        .catch((error: ApiError) => {
          // The mutations hold their errors for the page to show.
          if (isTakeOver(error)) setOpen("take over");
          else if (error.status === 409 && name !== undefined) setOpen("conflict");
        })
        .finally(() => (isAtWork.current = false));
    }
  }
  const [justSave, saveAndRun] = [() => attempt({ name, thenRun: false }), () => attempt({ name, thenRun: true })];
  const agree = (to: Partial<Saving>) => {
    close();
    attempt({ ...asked, ...to });
  };

  useShortcuts({ "mod+s": justSave, "mod+enter": saveAndRun });

  const firstOutput = inspection.all.findLast((node) => node.object && !node.unused)?.object;
  const status = isDirty ? undefined : outputs[0];
  const isExplained = status?.state === "failed" || status?.state === "held";
  const failure = open || save.error?.status === 409 ? undefined : (save.error ?? (isExplained ? null : run.error));
  const { settings, document: text } = useMemo(() => bodyToSave(draft), [draft]);
  return (
    <Page
      title={name ?? "New transform"}
      back={{ to: "/transforms", label: "Transforms" }}
      about={isDirty ? <Badge tone="warn">Unsaved changes</Badge> : <LastRun outputs={outputs} />}
      fill
      actions={
        <>
          {faulty.length > 0 && (
            <Button variant="ghost" onClick={showFault}>
              {plural(faulty.length, "node needs", "nodes need")} attention
            </Button>
          )}
          {onDisk && <RenameButton definition={{ ...onDisk, section: "transforms" }} dirty={isDirty} />}
          <Button variant="ghost" icon={Braces} onClick={() => setOpen("json")}>
            JSON
          </Button>
          <Button variant="ghost" icon={CalendarClock} onClick={() => setOpen("schedule")}>
            <span className="sr-only">Schedule: </span>
            {describeSchedule(draft.settings)}
          </Button>
          {isDirty && name !== undefined && (
            <TryButton
              section="transforms"
              name={name}
              body={{
                settings: { ...asSettings(settings), graph: asSettings(onDisk?.settings).graph },
                text,
                revision: editor.revision,
              }}
              disabled={!!editor.newer}
              onPromoted={() => editor.load.mutate(name)}
            />
          )}
          <Button icon={Save} disabled={!isDirty} busy={save.isPending} onClick={justSave}>
            Save
          </Button>
          <Button
            variant="primary"
            icon={Play}
            disabled={!isDirty && name === undefined}
            busy={run.isPending}
            onClick={saveAndRun}
          >
            {isDirty ? "Save and run" : "Run now"}
          </Button>
        </>
      }
    >
      <div className="builder-notices stack tight">
        {editor.newer && (
          <Notice
            tone="warn"
            action={
              <Button small onClick={() => setOpen("conflict")}>
                Resolve
              </Button>
            }
          >
            This transform was changed on disk while you were editing it.
          </Notice>
        )}
        <ErrorNotice error={failure ?? inspection.error} />
        {status && <RunNotices status={status} />}
      </div>
      <Workspace
        key={definition}
        editor={editor}
        inspection={inspection}
        definitions={definitions.map((place, i) => place.at("label", "name").text || `Definition ${i + 1}`)}
        onDefinition={setDefinition}
        selected={selected}
        onSelect={setSelected}
      />
      {open === "name" && (
        <NameDialog
          suggested={plainObject(firstOutput ?? "")}
          action={asked.thenRun ? "Save and run" : "Save"}
          busy={save.isPending}
          error={save.error}
          onSave={(wanted) => attempt({ ...asked, name: wanted, despiteDuplicates: true })}
          onClose={close}
        />
      )}
      {open === "take over" && save.error && (
        <TakeOverDialog refusal={save.error} onConfirm={() => agree({ takeOver: true })} onClose={close} />
      )}
      {open === "duplicates" && (
        <Confirm
          title="Save with duplicates?"
          action="Save anyway"
          onClose={close}
          onConfirm={() => agree({ despiteDuplicates: true })}
        >
          <p>{duplicates}. Runs will fail until the key or the data changes.</p>
        </Confirm>
      )}
      {open === "schedule" && (
        <ScheduleDialog
          settings={draft.settings}
          onChange={(settings) => editor.edit((old) => withSettings(old, settings))}
          onClose={close}
        />
      )}
      {open === "json" && (
        <JsonDialog
          name={name ?? "transform"}
          draft={draft}
          reports={inspection.all}
          onReplace={(next) => editor.edit(() => next)}
          onClose={close}
        />
      )}
      {open === "conflict" && name !== undefined && (
        <ConflictDialog name={name} draft={draft} load={editor.load} onClose={close} />
      )}
      <UnsavedGuard when={isDirty} />
    </Page>
  );
}

function LastRun({ outputs }: { outputs: ObjectStatus[] }) {
  const [first] = outputs;
  if (!first) return null;
  return (
    <>
      <StateBadge state={first.state} title={first.detail} />
      {first.updated_at && (
        <span>
          {plural(
            outputs.reduce((rows, object) => rows + object.rows, 0),
            "row",
          )}{" "}
          · <Ago time={first.updated_at} />
        </span>
      )}
    </>
  );
}
