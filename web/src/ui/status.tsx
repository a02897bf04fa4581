import { useMutation } from "@tanstack/react-query";
import { Play, Square, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { api, useReadOnly, useRun, type Schemas } from "@/api";
import { capitalize, describeChanges, formatAgo, formatTime, plural } from "@/format";
import { Button } from "./Button";
import { useNow } from "./hooks";
import type { Tone } from "./states";
import { toast } from "./toasts";

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps) {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {Icon && <Icon aria-hidden />}
      {children}
    </span>
  );
}

const stateTones: Partial<Record<string, Tone>> = {
  fresh: "ok",
  running: "accent",
  stale: "warn",
  held: "danger",
  blocked: "warn",
  failed: "danger",
  invalid: "danger",
};
const modeTones: Partial<Record<string, Tone>> = { incremental: "accent", failed: "danger", held: "danger" };
const words = (name: string) => capitalize(name.replaceAll("_", " "));

/** An object's freshness, as the status gives it. */
export function StateBadge({ state, title }: { state: string; title?: string }) {
  return (
    <Badge tone={stateTones[state]} title={title}>
      {words(state)}
    </Badge>
  );
}

/** How a step was processed. */
export function ModeBadge({ mode }: { mode: string | undefined }) {
  return mode && <Badge tone={modeTones[mode]}>{words(mode)}</Badge>;
}

export function Ago({ time }: { time: string | undefined }) {
  const now = useNow();
  return (
    time && (
      <time dateTime={time} title={formatTime(time)}>
        {formatAgo(time, now)}
      </time>
    )
  );
}

/** Says what a run that succeeded did, and what it left undone. */
export function announce({ report }: Schemas["RunState"]) {
  const steps = report?.steps ?? [];
  const doubts = steps.flatMap(({ name, rejected, blocked, reason, warnings }) =>
    [rejected > 0 && `${plural(rejected, "row")} rejected`, blocked && reason, ...(warnings ?? [])].flatMap((doubt) =>
      doubt ? `${name}: ${doubt}` : [],
    ),
  );
  const [first, ...more] = [...(report?.warnings ?? []), ...doubts];
  const rest = more.length > 0 ? ` Runs has ${plural(more.length, "more warning")}.` : "";
  toast(`The run finished: ${describeChanges(steps)}.${first ? ` But ${first}.${rest}` : ""}`, first ? "warn" : "ok");
}

/** Stops the work under way on a definition, whoever started it. */
export function CancelButton({ name }: { name: string }) {
  const cancel = useMutation({
    mutationFn: () => api("POST /cancel", { body: { name } }),
    onError: (error) => toast(error),
  });
  return (
    <Button icon={Square} busy={cancel.isPending} onClick={() => cancel.mutate()}>
      Cancel
    </Button>
  );
}

/** Runs some definitions, or all, and says how it went. */
export function RunButton({
  names,
  full,
  children = "Run now",
  ...rest
}: { names?: string[]; full?: boolean } & ComponentProps<typeof Button>) {
  const run = useRun();
  if (useReadOnly()) return null;
  const start = () => run.mutateAsync({ names, full }).then(announce, (error: Error) => toast(error));
  return (
    <Button icon={Play} busy={run.isPending} onClick={() => void start()} {...rest}>
      {children}
    </Button>
  );
}
