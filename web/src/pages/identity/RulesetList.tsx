import { Fingerprint, Plus } from "lucide-react";
import { Link } from "react-router";
import { useDefinitions, type Definition } from "@/api";
import { useModel } from "@/authoring/model";
import { named } from "@/authoring/names";
import { asList, asSettings } from "@/authoring/settings";
import { plural } from "@/format";
import { editLink } from "@/links";
import { Empty, LinkButton, Loaded, Page } from "@/ui";
import { Figures } from "./Consolidation";
import { Profiles } from "./Profiles";
import { useOutputs, useSummary } from "./ruleset";

export function RulesetList() {
  const { query, definitions } = useDefinitions("identity");
  const model = useModel();
  const hasRecords = ["Individual", "Account"].some((name) => named(model.objects, name)?.filled);
  const none = () => (
    <Empty
      icon={Fingerprint}
      title="No ruleset yet"
      action={
        hasRecords ? (
          <LinkButton to="/identity/new/ruleset">Write match rules</LinkButton>
        ) : (
          <LinkButton to="/mapping/new">Map people or accounts first</LinkButton>
        )
      }
    >
      A ruleset finds the records of Individual or Account that are one person or company, and gives them one unified
      profile.
    </Empty>
  );
  return (
    <Page
      title="Identity"
      actions={
        hasRecords && (
          <LinkButton variant="primary" icon={Plus} to="/identity/new/ruleset">
            New ruleset
          </LinkButton>
        )
      }
    >
      <Loaded query={query}>
        {() =>
          definitions.length === 0 ? (
            <Loaded query={model.query}>{none}</Loaded>
          ) : (
            definitions.map((definition) => (
              <Ruleset key={definition.name} definition={definition} alone={definitions.length === 1} />
            ))
          )
        }
      </Loaded>
    </Page>
  );
}

function Ruleset({ definition, alone }: { definition: Definition; alone: boolean }) {
  const outputs = useOutputs(definition.name);
  const { query, summary } = useSummary(definition.name, outputs);
  const link = editLink(definition) ?? "";
  return (
    <section className="stack">
      <div className="row wrap">
        <h2 className="breaks">
          <Link to={link}>{definition.name}</Link>
        </h2>
        <span className="identity-about breaks muted">
          {plural(asList(asSettings(definition.settings).match).length, "match rule")}
          {outputs ? `, written to ${outputs.object}` : ", not run yet"}
        </span>
        <LinkButton to={link}>Consolidation</LinkButton>
        <LinkButton to={`${link}?tab=rules`}>Edit rules</LinkButton>
      </div>
      {summary ? <Figures summary={summary} /> : <p className="muted">{query.error?.message}</p>}
      {alone && outputs && <Profiles ruleset={definition.name} outputs={outputs} />}
    </section>
  );
}
