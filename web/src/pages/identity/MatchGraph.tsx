import type { Schemas } from "@/api";
import { plural } from "@/format";
import { classes } from "@/ui";

type MatchLink = Schemas["IdentityProfileLink"] & { held: boolean };

interface MatchGraphProps {
  /** Oldest first. */
  records: Schemas["IdentityProfileRecord"][];
  links: MatchLink[];
  nameOf: (record: string) => string;
}

const box = { width: 184, height: 54 };
const gap = { across: 112, down: 14 };
const mostLinks = 60;

interface Placed {
  record: string;
  x: number;
  y: number;
  /** The link that leads to it, from the record on its left. */
  link?: MatchLink;
  children: Placed[];
}

/** Lays the links out as a tree from the oldest record: leaves one below another, and each parent amid its children. */
function place(oldest: string, links: MatchLink[], isMember: (record: string) => boolean): Placed[] {
  const all: Placed[] = [];
  const seen = new Set<string>();
  let leaves = 0;
  const visit = (record: string, depth: number, link?: MatchLink): Placed => {
    seen.add(record);
    const children = (isMember(record) ? links : []).flatMap((next) => {
      const other = next.from === record ? next.to : next.to === record ? next.from : record;
      return seen.has(other) ? [] : visit(other, depth + 1, next);
    });
    const [first, last] = [children[0], children.at(-1)];
    const y = first && last ? (first.y + last.y) / 2 : leaves++ * (box.height + gap.down);
    const placed = { record, x: depth * (box.width + gap.across), y, link, children };
    all.push(placed);
    return placed;
  };
  visit(oldest, 0);
  return all;
}

export function MatchGraph({ records, links, nameOf }: MatchGraphProps) {
  const sourceOf = new Map(records.map(({ record, source }) => [record, source]));
  const sources = [...new Set(sourceOf.values())].sort();
  const nodes = place(records[0]?.record ?? "", links.slice(0, mostLinks), (record) => sourceOf.has(record));
  const size = {
    width: Math.max(...nodes.map(({ x }) => x)) + box.width,
    height: Math.max(...nodes.map(({ y }) => y)) + box.height,
  };
  const curve = (from: Placed, to: Placed) => {
    const [x, y, endY] = [from.x + box.width, from.y + box.height / 2, to.y + box.height / 2];
    return `M${x} ${y}C${x + 24} ${y} ${x + 8} ${endY} ${x + 36} ${endY}H${to.x}`;
  };
  return (
    <figure className="match-graph" tabIndex={0} aria-label="Match graph">
      <div style={size}>
        <svg {...size} aria-hidden>
          {nodes.flatMap((node, i) =>
            node.children.map((child, j) => (
              <path key={`${i} ${j}`} d={curve(node, child)} className={classes(child.link?.held && "held")} />
            )),
          )}
        </svg>
        {nodes.toReversed().map(({ record, x, y, link }, i) => {
          const source = sourceOf.get(record);
          const color = source === undefined ? undefined : `var(--c${(sources.indexOf(source) % 6) + 1})`;
          return (
            <div
              key={i}
              className={classes("match-record", link?.held && "held")}
              style={{ left: x, top: y, ...box, borderLeftColor: color }}
            >
              {link && (
                <span
                  className={`match-rule truncate tone-${link.held ? "warn" : "accent"}`}
                  title={`${link.rule}: ${link.reason}`}
                >
                  {link.rule}
                </span>
              )}
              <strong className="truncate" title={nameOf(record)}>
                {nameOf(record) || record}
              </strong>
              <span className="muted small truncate" title={record}>
                {source === undefined ? "In another profile" : `${record} · ${source}`}
              </span>
            </div>
          );
        })}
      </div>
      {links.length > mostLinks && (
        <figcaption className="muted">And {plural(links.length - mostLinks, "more link")}.</figcaption>
      )}
    </figure>
  );
}
