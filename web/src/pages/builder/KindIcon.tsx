import type { Kind } from "./model/kinds";

/** A kind's icon, in the colour of its section. */
export function KindIcon({ kind }: { kind: Kind }) {
  return (
    <span className="builder-icon" data-section={kind.isOutput ? "Output" : kind.section}>
      <kind.icon aria-hidden />
    </span>
  );
}
