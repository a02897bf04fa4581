import "./map.css";
import { FileInput, Network } from "lucide-react";
import { useMemo } from "react";
import { useSearchParams } from "react-router";
import { useLineage, useStatus, type Schemas } from "@/api";
import { plural } from "@/format";
import { stepID } from "@/kinds";
import { Badge, Button, Empty, ForAdmins, LinkButton, Loaded, Notice, Page, RunButton, type Tone } from "@/ui";
import { Canvas } from "./Canvas";
import { lineOf, linksOf } from "./links";
import { stepsOf, type Step } from "./model";
import { StepList } from "./StepList";
import { panelWidth, PauseButton, StepPanel } from "./StepPanel";

const tallied: [state: string, tone: Tone][] = [
  ["failed", "danger"],
  ["held", "danger"],
  ["blocked", "warn"],
  ["stale", "warn"],
  ["not built", "neutral"],
  ["running", "accent"],
];

function Tally({ steps }: { steps: Step[] }) {
  if (steps.length === 0) return null;
  return (
    <>
      {plural(steps.length, "step")}
      {steps.every((step) => step.state === "fresh") && <Badge tone="ok">All fresh</Badge>}
      {tallied.map(([state, tone]) => {
        const count = steps.filter((step) => step.state === state).length;
        return (
          count > 0 && (
            <Badge key={state} tone={tone}>
              {count} {state}
            </Badge>
          )
        );
      })}
    </>
  );
}

/** A larger map has a list beside it, and draws only the line of the step that is chosen. */
const mostStepsAtOnce = 16;

const noSteps: Schemas["Defined"][] = [];

export default function PipelinePage() {
  const lineage = useLineage();
  const status = useStatus();
  const [search, setSearch] = useSearchParams();
  const defined = lineage.data?.steps ?? noSteps;
  const steps = status.data ? stepsOf(defined, status.data) : [];
  const chosen = steps.find((step) => step.id === search.get("step"));
  const isLarge = defined.length > mostStepsAtOnce;
  const focus = isLarge ? chosen?.id : undefined;
  const shape = useMemo(() => {
    const links = linksOf(defined);
    const shown = focus ? lineOf(focus, links) : new Set(defined.map(stepID));
    return { ids: [...shown], links: links.filter(({ source, target }) => shown.has(source) && shown.has(target)) };
  }, [defined, focus]);
  const drawn = steps.filter(({ id }) => shape.ids.includes(id));
  const choose = (step: string | undefined) => setSearch(step ? { step } : {}, { replace: true });
  const paused = !!status.data?.paused.all;
  const actions = steps.length > 0 && (
    <ForAdmins>
      <PauseButton paused={paused} />
      <RunButton variant="primary">Run all</RunButton>
    </ForAdmins>
  );
  const content = () =>
    steps.length === 0 ? (
      <Empty
        icon={Network}
        title="Start with a file"
        action={
          <LinkButton variant="primary" icon={FileInput} to="/streams">
            Add a stream
          </LinkButton>
        }
      >
        Load a CSV, Excel, JSON or Parquet file as a stream. Everything that you build on it appears here, and stays
        current as the data changes.
      </Empty>
    ) : (
      <div className="map grow">
        {isLarge && <StepList steps={steps} chosen={chosen?.id} onChoose={choose} />}
        <div className="map-room grow">
          <Canvas {...shape} steps={drawn} chosen={chosen?.id} onChoose={choose} covered={chosen ? panelWidth : 0} />
          {focus && (
            <Button className="map-all" small onClick={() => choose(undefined)}>
              {drawn.length} of {steps.length} steps. Show all
            </Button>
          )}
        </div>
        {chosen && <StepPanel key={chosen.id} step={chosen} allPaused={paused} onClose={() => choose(undefined)} />}
      </div>
    );
  return (
    <Page title="Pipeline" about={<Tally steps={steps} />} actions={actions} fill>
      {paused && (
        <div className="map-notices">
          <Notice tone="warn">Automatic runs are paused. Changes wait until you resume, or run them yourself.</Notice>
        </div>
      )}
      <Loaded query={lineage}>{() => <Loaded query={status}>{content}</Loaded>}</Loaded>
    </Page>
  );
}
