import { useMutation } from "@tanstack/react-query";
import { Pause, Pencil, Play, X } from "lucide-react";
import { Link } from "react-router";
import { api, useDefinitions, useReadOnly } from "@/api";
import { capitalize, formatCount, formatSeconds, formatTime, plural } from "@/format";
import { kindOf } from "@/kinds";
import { editLink, exploreLink } from "@/links";
import {
  Ago,
  Button,
  CancelButton,
  Facts,
  ForAdmins,
  HeldNotice,
  IconButton,
  KindIcon,
  LinkButton,
  ModeBadge,
  Notice,
  Problems,
  RunButton,
  StateBadge,
  toast,
} from "@/ui";
import type { Step } from "./model";

export const panelWidth = 320;

/** Holds or resumes the automatic runs of one definition, or of all. */
export function PauseButton({ name, paused }: { name?: string; paused: boolean }) {
  const change = useMutation({
    mutationFn: () => api(paused ? "POST /resume" : "POST /pause", { body: { name } }),
    onError: (error) => toast(error),
  });
  return (
    <Button icon={paused ? Play : Pause} busy={change.isPending} onClick={() => change.mutate()}>
      {paused ? "Resume" : "Pause"}
      {!name && " all"}
    </Button>
  );
}

export function StepPanel({ step, allPaused, onClose }: { step: Step; allPaused: boolean; onClose: () => void }) {
  const { defined, status, statuses, lag } = step;
  const names = [defined.name, ...(defined.aliases ?? [])].map((name) => name.toLowerCase());
  const definitions = useDefinitions(kindOf(defined.kind).section).definitions.filter((d) =>
    names.includes(d.name.toLowerCase()),
  );
  const readOnly = useReadOnly();
  const tone = ({ failed: "danger", blocked: "warn" } as const)[status?.state ?? ""];
  return (
    <aside className="map-panel" style={{ width: panelWidth }} aria-label={`About ${defined.name}`}>
      <div className="card-head row">
        <KindIcon kind={defined.kind} />
        <h2 className="grow">{defined.name}</h2>
        <IconButton label="Close" icon={X} onClick={onClose} />
      </div>
      <div className="stack pad scroll">
        <ForAdmins>
          {" "}
          <div className="row wrap">
            <RunButton names={[defined.name]} />
            {step.state === "running" && <CancelButton name={defined.name} />}
            {!allPaused && <PauseButton name={defined.name} paused={!!status?.paused} />}
          </div>
        </ForAdmins>
        {defined.problems?.length ? (
          <Problems problems={defined.problems} />
        ) : status?.hold ? (
          <HeldNotice status={status} />
        ) : (
          status?.detail && <Notice tone={tone}>{status.detail}</Notice>
        )}
        <Facts
          facts={{
            Kind: capitalize(defined.kind),
            State: <StateBadge state={step.state} />,
            "Last mode": status?.mode && <ModeBadge mode={status.mode} />,
            Processing: status?.processing && `${capitalize(status.processing)}: ${status.reason}`,
            Changed: status?.updated_at && <Ago time={status.updated_at} />,
            Schedule: status?.schedule === "on_change" ? "When an input changes" : status?.schedule,
            "Next run": lag?.next && formatTime(lag.next),
            Behind: lag?.seconds ? formatSeconds(lag.seconds) : undefined,
            Failures: lag?.failures ? `${lag.failures} in a row` : undefined,
            Waiting: status?.backlog ? plural(status.backlog, "change") : undefined,
            Rejected: status?.rejected ? (
              readOnly ? (
                plural(status.rejected, "row")
              ) : (
                <Link to={`/streams/${encodeURIComponent(defined.name)}`}>{plural(status.rejected, "row")}</Link>
              )
            ) : undefined,
            History: !readOnly && <Link to={`/runs?step=${encodeURIComponent(step.id)}`}>Show its runs</Link>,
          }}
        />
        {status?.object && <h3>Writes</h3>}
        {statuses.map(
          ({ object, rows }) =>
            object && (
              <div key={object} className="row">
                <Link className="grow" to={exploreLink(object)}>
                  {object}
                </Link>
                <span className="muted num">{formatCount(rows)}</span>
              </div>
            ),
        )}
        {!!defined.reads?.length && <h3>Reads</h3>}
        {defined.reads?.map((object) => (
          <Link key={object} to={exploreLink(object)}>
            {object}
          </Link>
        ))}
        {definitions.length > 0 && <h3>Defined in</h3>}
        {definitions.map((definition) => {
          const link = editLink(definition);
          return (
            <div key={definition.name} className="row">
              <span className="grow">
                {definition.name}{" "}
                <span className="muted mono">
                  {definition.at.file}:{definition.at.line}
                </span>
              </span>
              {link && (
                <LinkButton small icon={Pencil} to={link} aria-label={`Edit ${definition.name}`}>
                  Edit
                </LinkButton>
              )}
            </div>
          );
        })}
      </div>
    </aside>
  );
}
