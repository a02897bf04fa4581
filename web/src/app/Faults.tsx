import { CircleAlert } from "lucide-react";
import { Link } from "react-router";
import { useDefinitions, useStatus, type Problem } from "@/api";
import { plural } from "@/format";
import { editLink } from "@/links";

function Place({ problem: { at } }: { problem: Problem }) {
  const { definitions } = useDefinitions();
  const within = definitions.findLast((d) => d.at.file === at.file && (d.at.line ?? 0) <= (at.line ?? 0));
  const named = definitions.find((d) => Object.values(d.settings ?? {}).includes(at.file));
  const definition = named ?? within;
  const link = definition && editLink(definition);
  const place = <span className="mono">{[at.file, at.line].filter(Boolean).join(":")}</span>;
  return link ? <Link to={link}>{place}</Link> : place;
}

/** The faults in the project's files, and the edits that wait for them. It stands above every page. */
export function Faults() {
  const status = useStatus();
  // A server that has never had definitions to run refuses the status, with their faults.
  const problems = status.error?.problems.length ? status.error.problems : (status.data?.problems ?? []);
  const faults = problems.filter((problem) => !problem.warning);
  const waiting = problems.filter((problem) => problem.code === "edit_waits");
  if (faults.length === 0) return null;
  const effect = status.error?.problems.length
    ? ", and nothing runs"
    : waiting.length > 0 && `, and ${plural(waiting.length, "edit waits", "edits wait")}`;
  return (
    <section className="faults tone-danger" aria-label="Faults in the project">
      <details>
        <summary className="row">
          <CircleAlert className="toned" aria-hidden />
          <strong>
            The project has {plural(faults.length, "fault")}
            {effect}.
          </strong>
          <span className="faults-first grow truncate">{faults[0]!.message}</span>
          <span className="faults-more">Details</span>
        </summary>
        <ul tabIndex={0}>
          {[...faults, ...waiting].map((problem, index) => (
            <li key={index}>
              {problem.message} <Place problem={problem} />
            </li>
          ))}
          {!status.error && (
            <li>The steps that worked go on running. While a file cannot be read, no edit is taken up.</li>
          )}
        </ul>
      </details>
    </section>
  );
}
