import { kindOf } from "@/kinds";

export function KindIcon({ kind }: { kind: string | undefined }) {
  const { icon: Icon, color } = kindOf(kind);
  return <Icon role="img" aria-label={kind ?? "object"} style={{ color }} />;
}

export function StepName({ kind, name }: { kind?: string; name: string }) {
  return (
    <span className="row" title={`${kind ?? ""} ${name}`}>
      <KindIcon kind={kind} />
      <span className="breaks">{name}</span>
    </span>
  );
}
