import { Fingerprint } from "lucide-react";
import { useSearchParams } from "react-router";
import { useStatus, type Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { useModel } from "@/authoring/model";
import { named } from "@/authoring/names";
import { asList, asSettings, type Settings } from "@/authoring/settings";
import { plainForm, useDraft, type Form } from "@/authoring/useDraft";
import { Empty, Loaded, Page, Tabs } from "@/ui";
import { Consolidation } from "./Consolidation";
import { Profiles } from "./Profiles";
import { RulesEditor } from "./RulesEditor";
import { useOutputs } from "./ruleset";

export const back = { to: "/identity", label: "Identity" };

const comparesNothing = ({ all, probabilistic }: Settings) =>
  Object.keys(asSettings(all)).length + asList(probabilistic).length === 0;

const form: Form<Settings> = {
  section: "identity",
  ...plainForm,
  missing: ({ match }) => {
    const rules = asList(match).map(asSettings);
    return rules.length === 0
      ? "Add a match rule first."
      : rules.some(comparesNothing)
        ? "Give every rule a field to compare, or remove it."
        : undefined;
  },
  suggestName: ({ of }) => (of === "Account" ? "accounts" : "people"),
};

const tabs = [
  { id: "consolidation", label: "Consolidation" },
  { id: "profiles", label: "Profiles" },
  { id: "rules", label: "Rules" },
] as const;

export function RulesetPage({ saved }: { saved: Definition | undefined }) {
  const { query, objects } = useModel();
  if (!query.data)
    return (
      <Page title={saved?.name ?? "New ruleset"} back={back} fill>
        <Loaded query={query}>{() => null}</Loaded>
      </Page>
    );
  const isFilled = (name: string) => named(objects, name)?.filled;
  const blank = {
    ...(!isFilled("Individual") && isFilled("Account") && { of: "Account" }),
    match: isFilled("ContactPointEmail")
      ? [{ name: "email", all: { "ContactPointEmail.EmailAddress": "normalized" } }]
      : [],
  };
  return <Ruleset saved={saved} blank={blank} />;
}

function Ruleset({ saved, blank }: { saved: Definition | undefined; blank: Settings }) {
  const draft = useDraft(form, saved, { settings: blank });
  const [search, setSearch] = useSearchParams();
  const tab = draft.base ? (tabs.find(({ id }) => id === search.get("tab"))?.id ?? "consolidation") : "rules";
  const statuses = useStatus();
  const status = statuses.data?.objects?.find(({ kind, name }) => kind === "identity" && name === draft.name);
  const outputs = useOutputs(draft.name);
  const body = () => {
    if (tab === "rules") return <RulesEditor draft={draft} />;
    if (!outputs) {
      return (
        <Loaded query={statuses}>
          {() => (
            <Empty icon={Fingerprint} title="There are no profiles yet">
              {status?.detail} Press Run now, or look for a fault under Rules.
            </Empty>
          )}
        </Loaded>
      );
    }
    return tab === "profiles" ? (
      <Profiles ruleset={draft.name} outputs={outputs} />
    ) : (
      <Consolidation ruleset={draft.name} outputs={outputs} />
    );
  };
  return (
    <EditorPage draft={draft} noun="ruleset" back={back} status={status}>
      {draft.base && (
        <div className="identity-tabs">
          <Tabs label="Ruleset" tabs={tabs} value={tab} onChange={(tab) => setSearch({ tab }, { replace: true })} />
        </div>
      )}
      {body()}
    </EditorPage>
  );
}
