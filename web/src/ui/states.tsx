import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Inbox, Info, LoaderCircle, TriangleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError, type Problem } from "@/api";
import { Button } from "./Button";

export type Tone = "neutral" | "accent" | "ok" | "warn" | "danger";

export const toneIcons = { neutral: Info, accent: Info, ok: CircleCheck, warn: TriangleAlert, danger: CircleAlert };

interface EmptyProps {
  icon?: LucideIcon;
  tone?: Tone;
  title: string;
  action?: ReactNode;
  /** What to do next. */
  children?: ReactNode;
}

export function Empty({ icon: Icon = Inbox, tone = "accent", title, action, children }: EmptyProps) {
  return (
    <div className={`state tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <span className="state-icon">
        <Icon aria-hidden />
      </span>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div className="state muted" role="status" data-loading>
      <LoaderCircle className="spin" aria-hidden />
      {label}…
    </div>
  );
}

export function ErrorState({ error, retry }: { error: Error; retry?: () => unknown }) {
  return (
    <Empty
      icon={CircleAlert}
      tone="danger"
      title="This could not be loaded"
      action={retry && <Button onClick={() => void retry()}>Try again</Button>}
    >
      {error.message}
    </Empty>
  );
}

/** Shows a query's answer, or else that it is loading or why it failed. An answer outlasts a lost connection or session. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  if (query.error && (query.data === undefined || ![0, 401].includes(query.error.status))) {
    return <ErrorState error={query.error} retry={query.refetch} />;
  }
  return query.data === undefined ? <Loading /> : children(query.data);
}

export function Notice({
  tone = "accent",
  action,
  children,
}: {
  tone?: Tone;
  action?: ReactNode;
  children: ReactNode;
}) {
  const Icon = toneIcons[tone];
  return (
    <div className={`notice tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon aria-hidden />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

/** Faults and warnings with their places, or nothing if there are none. */
export function Problems({ problems }: { problems: Problem[] | null | undefined }) {
  if (!problems?.length) return null;
  return (
    <Notice tone={problems.every((problem) => problem.warning) ? "warn" : "danger"}>
      <ul>
        {problems.map(({ at, message }, index) => (
          <li key={index}>
            {message} <span className="muted mono">{[at.file, at.line].filter(Boolean).join(":")}</span>
          </li>
        ))}
      </ul>
    </Notice>
  );
}

/** Why an action failed, or nothing if it did not. */
export function ErrorNotice({ error }: { error: Error | null | undefined }) {
  if (error instanceof ApiError && error.problems.length > 0) return <Problems problems={error.problems} />;
  return error && <Notice tone="danger">{error.message}</Notice>;
}
