import { Link } from "react-router";
import { useStatus } from "@/api";
import { plural } from "@/format";
import { exploreLink } from "@/links";
import { Badge, Notice } from "@/ui";
import { KindIcon } from "../KindIcon";
import { keyOf } from "../model/draft";
import type { Graph } from "../model/graph";
import { inPlainWords, inWords, standingOf } from "../model/reports";
import type { Inspection } from "../useInspection";

const keys: [string[], string][] = [
  [["A"], "Add a node after the selected node, or into a line"],
  [["Tab", "Enter"], "Go to a node and select it; Enter again opens its settings"],
  [["Esc"], "Go back from the settings to the canvas"],
  [["Arrows"], "Move the selected nodes"],
  [["Delete"], "Remove them, and join what they stood between"],
  [["L"], "Lay out automatically"],
  [["Ctrl D"], "Duplicate"],
  [["Ctrl Z", "Ctrl Y"], "Undo and redo"],
  [["Ctrl S", "Ctrl Enter"], "Save; save and run"],
];

/** What the panel shows while no node is selected. */
export function Overview({
  graph,
  inspection,
  onSelect,
}: {
  graph: Graph;
  inspection: Inspection;
  onSelect: (node: string) => void;
}) {
  const stored = useStatus().data?.objects ?? [];
  const nodes = [...graph.nodes.values()].map((node) => ({
    node,
    report: inspection.nodes.get(node.id),
    ...standingOf(node, inspection.nodes.get(node.id)),
  }));
  const listed = nodes.filter(
    ({ node, report, state }) => node.kind.isOutput || report?.unused || (state !== "ready" && state !== "waiting"),
  );
  return (
    <div className="builder-overview" tabIndex={0} role="region" aria-label="Overview">
      <section className="stack">
        <h2>Select a node to set it up and see its rows</h2>
        {inspection.problems.map((problem) => (
          <Notice key={problem.message} tone={problem.warning || problem.code === "no_output" ? "warn" : "danger"}>
            {inPlainWords(problem)}
          </Notice>
        ))}
        {listed.map(({ node, report, state, message }) => {
          const built = node.kind.isOutput
            ? stored.find(({ object, version }) => object === report?.object && version > 0)
            : undefined;
          const key = report && keyOf(report);
          return (
            <div key={node.id} className="row top">
              <KindIcon kind={node.kind} />
              <div className="grow">
                <button type="button" className="builder-text-button" onClick={() => onSelect(node.id)}>
                  {node.label}
                </button>{" "}
                {state === "fault" && <Badge tone="danger">Fault</Badge>}
                <p className="muted">
                  {message ||
                    (report?.unused
                      ? "It leads to no output, so it is not run"
                      : report && `Writes ${report.object}${key?.length ? `, one row per ${inWords(key)}` : ""}`)}
                </p>
              </div>
              {built?.object && <Link to={exploreLink(built.object)}>Explore {plural(built.rows, "row")}</Link>}
            </div>
          );
        })}
      </section>
      <section className="stack">
        <h2>Keyboard</h2>
        <dl className="builder-keys">
          {keys.map(([pressed, meaning]) => (
            <div key={meaning}>
              <dt>
                {pressed.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd className="muted">{meaning}</dd>
            </div>
          ))}
        </dl>
      </section>
    </div>
  );
}
