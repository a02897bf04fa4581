import "./map.css";
import { FileInput, Network } from "lucide-react";
import { useMemo } from "react";
import { useSearchParams } from "react-router";
import { useLineage, useRunningSteps, useStatus, type Schemas } from "@/api";
import { plural } from "@/format";
import { stepID } from "@/kinds";
import { Badge, Empty, LinkButton, Loaded, Notice, Page, Problems, RunButton, type Tone } from "@/ui";
import { Canvas } from "./Canvas";
import { linksOf, stepsOf, type Step } from "./model";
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

const noSteps: Schemas["Defined"][] = [];

export default function PipelinePage() {
  const lineage = useLineage();
  const status = useStatus();
  const running = useRunningSteps();
  const [search, setSearch] = useSearchParams();
  const defined = lineage.data?.steps ?? noSteps;
  const shape = useMemo(() => ({ ids: defined.map(stepID), links: linksOf(defined) }), [defined]);
  const steps = status.data ? stepsOf(defined, status.data, running) : [];
  const chosen = steps.find((step) => step.id === search.get("step"));
  const choose = (step: string | undefined) => setSearch(step ? { step } : {}, { replace: true });
  const paused = !!status.data?.paused.all;
  const faults = status.data?.problems?.filter((problem) => !problem.warning) ?? [];
  const actions = steps.length > 0 && (
    <>
      <PauseButton paused={paused} />
      <RunButton variant="primary">Run all</RunButton>
    </>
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
        <Canvas {...shape} steps={steps} chosen={chosen?.id} onChoose={choose} covered={chosen ? panelWidth : 0} />
        {chosen && <StepPanel key={chosen.id} step={chosen} allPaused={paused} onClose={() => choose(undefined)} />}
      </div>
    );
  return (
    <Page title="Pipeline" about={<Tally steps={steps} />} actions={actions} fill>
      {(paused || faults.length > 0) && (
        <div className="map-notices stack" tabIndex={0}>
          {paused && (
            <Notice tone="warn">Automatic runs are paused. Changes wait until you resume, or run them yourself.</Notice>
          )}
          {faults.length > 0 && (
            <strong>The definition files have a fault. Correct it on disk, and Tarn reads them again.</strong>
          )}
          <Problems problems={faults} />
        </div>
      )}
      <Loaded query={lineage}>{() => <Loaded query={status}>{content}</Loaded>}</Loaded>
    </Page>
  );
}
