import { ChevronRight } from "lucide-react";
import { Fragment, useEffect, type ReactNode } from "react";
import { Link } from "react-router";
import { classes } from "./hooks";

interface PageProps {
  title: string;
  back?: { to: string; label: string };
  /** A few words or badges beside the title. */
  about?: ReactNode;
  actions?: ReactNode;
  /** The body is a flex column of the window's height, with no padding, for canvases and editors. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, back, about, actions, fill, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Tarn`;
  }, [title]);
  return (
    <div className="page">
      <header className="page-head row">
        {back && (
          <>
            <Link className="page-back" to={back.to}>
              {back.label}
            </Link>
            <ChevronRight className="muted" aria-hidden />
          </>
        )}
        <h1>{title}</h1>
        <div className="page-about row wrap muted">{about}</div>
        {actions}
      </header>
      <div className={classes("page-body", fill && "fill")} tabIndex={fill ? undefined : 0}>
        {fill ? children : <div className="stack">{children}</div>}
      </div>
    </div>
  );
}

interface CardProps {
  title?: ReactNode;
  actions?: ReactNode;
  /** No padding, for a table. */
  flush?: boolean;
  className?: string;
  children: ReactNode;
}

export function Card({ title, actions, flush, className, children }: CardProps) {
  return (
    <section className={classes("card", className)}>
      {title && (
        <div className="card-head row">
          <h2 className="grow">{title}</h2>
          {actions}
        </div>
      )}
      {flush ? children : <div className="stack pad">{children}</div>}
    </section>
  );
}

/** One figure. Put several in an element with the classes "columns stats". */
export function Stat({ label, value, note }: { label: string; value: ReactNode; note?: ReactNode }) {
  return (
    <div className="card stat" role="group" aria-label={label}>
      <span className="muted small">{label}</span>
      <span className="stat-value num">{value}</span>
      {note && <span className="muted small">{note}</span>}
    </div>
  );
}

/** Names beside their values. Empty values are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          (value || value === 0) && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
