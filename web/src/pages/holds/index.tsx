import { Network, Pencil, ShieldCheck } from "lucide-react";
import { Link } from "react-router";
import { useDefinitions, useLineage, useStatus, type ObjectStatus, type Schemas } from "@/api";
import { capitalize, plural } from "@/format";
import { heldSteps, kindOf, stepID } from "@/kinds";
import { editLink } from "@/links";
import { below, linksOf } from "@/pages/map/links";
import { AcceptButton, Card, Empty, Facts, LinkButton, Loaded, Page, StepName } from "@/ui";

const mostNamed = 8;

function Held({ status, hold }: { status: ObjectStatus; hold: Schemas["HoldHold"] }) {
  const id = stepID(status);
  const steps = useLineage().data?.steps ?? [];
  const reached = below(id, linksOf(steps));
  const waiting = steps.filter((step) => stepID(step) !== id && reached.has(stepID(step)));
  const definition = useDefinitions(kindOf(status.kind).section).definitions.find(({ name }) => name === status.name);
  const link = definition && editLink(definition);
  return (
    <Card title={<StepName {...status} />} actions={<span className="muted mono">{hold.code}</span>}>
      <Facts
        facts={{
          "If accepted": <span className="lines">{capitalize(hold.effect)}.</span>,
          Otherwise: `${capitalize(hold.remedy)}.`,
          Checks: hold.checks?.map(({ check, rows }) => (
            <p key={check}>
              <Link to={`/checks?check=${encodeURIComponent(check)}`}>{check}</Link>: {plural(rows, "row")}
            </p>
          )),
          Meanwhile: status.object && `${status.object} keeps its ${plural(status.rows, "row")}.`,
          "Waiting on it":
            waiting
              .slice(0, mostNamed)
              .map(({ name }) => name)
              .join(", ") + (waiting.length > mostNamed ? `, and ${waiting.length - mostNamed} more on the map` : ""),
        }}
      />
      <div className="row wrap">
        <AcceptButton status={status} />
        {link && (
          <LinkButton icon={Pencil} to={link}>
            Open {status.kind}
          </LinkButton>
        )}
        <LinkButton icon={Network} to={`/?step=${encodeURIComponent(id)}`}>
          Show on the map
        </LinkButton>
      </div>
    </Card>
  );
}

export default function HoldsPage() {
  const query = useStatus();
  const held = heldSteps(query.data?.objects);
  return (
    <Page title="Holds" about="Changes that look like accidents, and wait for you">
      <Loaded query={query}>
        {() =>
          held.length === 0 ? (
            <Empty icon={ShieldCheck} tone="ok" title="Nothing is held">
              A load that would delete most rows, an edit that would lose values, or a change that fails a check waits
              here.
            </Empty>
          ) : (
            held.map((status) => status.hold && <Held key={stepID(status)} status={status} hold={status.hold} />)
          )
        }
      </Loaded>
    </Page>
  );
}
