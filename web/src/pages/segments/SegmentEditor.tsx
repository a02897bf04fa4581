import { Send } from "lucide-react";
import type { Definition } from "@/api";
import { EditorPage } from "@/authoring/EditorPage";
import { Chips, Faults, NameField, ScheduleField } from "@/authoring/fields";
import { filledFields, useModel, useRelatives, useStatusOf, type ModelObject } from "@/authoring/model";
import { named, sameName, sqlName } from "@/authoring/names";
import { asSettings, asText, asTexts, numberOrText, patch, type Settings } from "@/authoring/settings";
import { problemsAt, problemsOutside, useDraft, type Form } from "@/authoring/useDraft";
import { isNumeric, plural } from "@/format";
import { Card, Checkbox, FormField, Input, LinkButton, Loaded, Page, Select } from "@/ui";
import { countUnfinished, criterionAt, readCriteria, writeCriteria, type Group, type Places } from "./criteria";
import { GroupEditor, Scope } from "./CriteriaEditor";
import { Formula } from "./Formula";
import { LiveCount } from "./LiveCount";
import { NothingMapped } from "./SegmentList";

export const back = { to: "/segments", label: "Segments" };

interface State {
  settings: Settings;
  text?: string;
  include: Group;
  exclude: Group;
}

function write({ settings, text, include, exclude }: State, places: Places = new Map()) {
  const criteria = {
    include: writeCriteria(include, ["include"], places),
    exclude: writeCriteria(exclude, ["exclude"], places),
  };
  return { settings: patch(settings, criteria), text };
}

const unfinishedIn = ({ include, exclude }: State) => countUnfinished(include) + countUnfinished(exclude);

const form: Form<State> = {
  section: "segments",
  read: ({ settings, text }) => ({
    settings,
    text,
    include: readCriteria(settings.include, "all"),
    exclude: readCriteria(settings.exclude, "any"),
  }),
  write,
  missing: (state) => {
    const unfinished = unfinishedIn(state);
    if (unfinished > 0)
      return `Finish or remove ${plural(unfinished, "unfinished criterion", "unfinished criteria")} before you save.`;
    return state.text?.trim() === "" ? "Write its query first." : undefined;
  },
  checkable: () => true,
  suggestName: () => "new_segment",
};

const hasOneId = ({ filled, key }: ModelObject) => filled && key?.length === 1;

export function SegmentEditor({ saved }: { saved: Definition | undefined }) {
  const { query, objects } = useModel();
  const candidates = objects.filter(hasOneId);
  const usual =
    named(candidates, "UnifiedIndividual") ??
    candidates.find(({ category }) => category === "profile") ??
    candidates[0];
  if (query.data && (saved || usual)) return <Builder saved={saved} candidates={candidates} usual={usual?.name} />;
  return (
    <Page title={saved?.name ?? "New segment"} back={back} fill>
      <Loaded query={query}>{() => <NothingMapped />}</Loaded>
    </Page>
  );
}

function Builder({
  saved,
  candidates,
  usual,
}: {
  saved: Definition | undefined;
  candidates: ModelObject[];
  usual: string | undefined;
}) {
  const draft = useDraft(form, saved, { settings: { of: usual } });
  const { state, check, base } = draft;
  const { settings } = state;
  const change = (changes: Settings) => draft.edit({ ...state, settings: patch(settings, changes) });
  const statusOf = useStatusOf();
  const object = named(candidates, asText(settings.of));
  const of = object?.name ?? asText(settings.of);
  const relatives = useRelatives(of).filter(({ layer, name }) => layer !== "segment" || !sameName(name, draft.name));
  const fields = filledFields(object);

  const places: Places = new Map();
  write(state, places);
  const problemsOf = (id: number) =>
    check.behind ? [] : check.own.filter(({ setting }) => criterionAt(setting ?? [], places) === id);
  const sqlKey = ["sql", "sql_file"].find((key) => key in settings);
  const rank = asSettings(settings.rank);
  const changeRank = (changes: Settings) => change({ rank: patch(rank, changes) });
  const ownOptions = fields.map(({ name }) => ({ value: sqlName(name), label: name }));
  const rankOptions = [
    ...relatives
      .filter(({ layer }) => layer === "insight")
      .flatMap((insight) =>
        (insight.fields ?? [])
          .filter(({ rollup }) => rollup)
          .map(({ name }) => `${sqlName(insight.name)}.${sqlName(name)}`),
      ),
    ...fields.filter(({ type }) => isNumeric(type)).map(({ name }) => sqlName(name)),
    ...fields.filter(({ type }) => !isNumeric(type)).map(({ name }) => sqlName(name)),
  ];

  const include = () => {
    if (sqlKey) {
      const setSQL = (sql: string) =>
        draft.edit(sqlKey === "sql" ? { ...state, settings: { ...settings, sql } } : { ...state, text: sql });
      return (
        <Formula
          query
          label="Query of the members’ ids"
          value={sqlKey === "sql" ? asText(settings.sql) : (state.text ?? "")}
          onChange={setSQL}
          problems={problemsAt(check.own, sqlKey)}
        />
      );
    }
    if ("waterfall" in settings) {
      return (
        <FormField label="Segments, by priority" hint="Each member belongs to the first one that holds it.">
          <Chips
            ordered
            label="Segments, by priority"
            values={asTexts(settings.waterfall)}
            options={relatives.filter(({ layer }) => layer === "segment").map(({ name }) => name)}
            onChange={(waterfall) => change({ waterfall })}
          />
        </FormField>
      );
    }
    return (
      <GroupEditor
        group={state.include}
        onChange={(include) => draft.edit({ ...state, include })}
        empty={`Every ${of} is a member. Add a criterion to narrow it down.`}
      />
    );
  };

  return (
    <EditorPage
      draft={draft}
      noun="segment"
      back={back}
      status={statusOf("segment", draft.name)}
      actions={
        base && (
          <LinkButton icon={Send} to={`/activations/new?segment=${encodeURIComponent(base.name)}`}>
            Activate
          </LinkButton>
        )
      }
    >
      <div className="editor-split">
        <Scope value={{ of, fields, relatives, problemsOf }}>
          <div className="stack">
            <Card>
              <div className="editor-form">
                <NameField draft={draft} />
                <FormField label="Members are">
                  <Select
                    value={of}
                    placeholder={sqlKey && "What the query selects"}
                    options={candidates.map(({ name }) => name)}
                    onChange={(of) => change({ of })}
                  />
                </FormField>
                <ScheduleField settings={settings} change={change} />
              </div>
              <Faults problems={problemsOutside(check.own, "include", "exclude", "rank", "sql", "sql_file")} />
            </Card>
            <Card title="Include">{include()}</Card>
            <Card title="Exclude">
              <GroupEditor
                group={state.exclude}
                onChange={(exclude) => draft.edit({ ...state, exclude })}
                empty="Nobody is left out."
              />
            </Card>
            <Card>
              <Checkbox
                label="Keep only the top members"
                checked={"rank" in settings}
                onChange={(on) => change({ rank: on ? { by: rankOptions[0], limit: 100 } : undefined })}
              />
              {"rank" in settings && (
                <div className="criterion-line row wrap">
                  The{" "}
                  <Input
                    className="clause-short"
                    aria-label="How many to keep"
                    inputMode="numeric"
                    value={asText(rank.limit)}
                    onChange={(limit) => changeRank({ limit: numberOrText(limit) })}
                  />
                  with the{" "}
                  <Select
                    className="auto"
                    aria-label="Order"
                    value={rank.order === "asc" ? "asc" : ""}
                    placeholder="highest"
                    options={[{ value: "asc", label: "lowest" }]}
                    onChange={(order) => changeRank({ order })}
                  />
                  <Select
                    className="auto"
                    aria-label="Rank by"
                    value={asText(rank.by)}
                    options={rankOptions}
                    onChange={(by) => changeRank({ by })}
                  />
                  <Select
                    className="auto"
                    aria-label="Rank within"
                    value={asText(rank.per)}
                    placeholder="overall"
                    options={ownOptions.map(({ value, label }) => ({ value, label: `for each ${label}` }))}
                    onChange={(per) => changeRank({ per })}
                  />
                </div>
              )}
              <Faults problems={problemsAt(check.own, "rank")} />
            </Card>
          </div>
        </Scope>
        <LiveCount
          check={check}
          of={of}
          unfinished={unfinishedIn(state)}
          saved={base && statusOf("segment", base.name)}
          dirty={draft.dirty}
        />
      </div>
    </EditorPage>
  );
}
