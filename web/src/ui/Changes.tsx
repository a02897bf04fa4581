import { toJSON, type Field } from "@/api";
import { formatValue, isNumeric } from "@/format";
import { Badge } from "./status";
import { Table, Value, type Column } from "./tables";

/** A row as it was and as it is. */
export interface Change {
  before?: unknown[];
  after?: unknown[];
}

/** Pairs an update's two rows, in rows that start with _change_type. One whose second row is not here yet is left out. */
export function changesOf(feed: unknown[][]): Change[] {
  return feed.flatMap(([type, ...row], index): Change[] => {
    if (type === "update_preimage") return [];
    if (type === "update_postimage") return [{ before: feed[index - 1]?.slice(1), after: row }];
    return [type === "delete" ? { before: row } : { after: row }];
  });
}

const differs = ({ before, after }: Change, column: number) =>
  !!before && !!after && toJSON(before[column]) !== toJSON(after[column]);

/** All of it, since two long values may differ only at their ends. */
const whole = (value: unknown, field: Field) => (value == null ? <Value value={value} /> : formatValue(value, field));

interface ChangesProps {
  fields: Field[];
  keyFields?: readonly string[] | null;
  changes: Change[];
  /** What to call an inserted and a deleted row. */
  words?: [inserted: string, deleted: string];
}

/** Changed rows, with each updated value under the one that it replaced. The key and the updated fields come first. */
export function Changes({ fields, keyFields, changes, words = ["Inserted", "Deleted"] }: ChangesProps) {
  const rank = (field: Field, column: number) => {
    if (keyFields ? keyFields.includes(field.name) : column === 0) return 0;
    return changes.some((change) => differs(change, column)) ? 1 : 2;
  };
  const columns = fields.map((field, column): Column<Change> & { rank: number } => ({
    rank: rank(field, column),
    header: field.name,
    right: isNumeric(field.type),
    cell: (change) => {
      const { before, after } = change;
      if (!after) return <span className="muted">{<Value value={before?.[column]} field={field} />}</span>;
      if (!differs(change, column)) return <Value value={after[column]} field={field} />;
      return (
        <span className="diff-pair">
          <del>{whole(before?.[column], field)}</del>
          <ins>{whole(after[column], field)}</ins>
        </span>
      );
    },
  }));
  const kind = ({ before, after }: Change) => {
    if (before && after) return <Badge tone="warn">Updated</Badge>;
    return after ? <Badge tone="ok">{words[0]}</Badge> : <Badge tone="danger">{words[1]}</Badge>;
  };
  return (
    <Table
      label="Changes"
      items={changes}
      columns={[{ header: "Change", width: 96, cell: kind }, ...columns.toSorted((a, b) => a.rank - b.rank)]}
    />
  );
}
