import { Link } from "react-router";
import { useDefinitions, type Definition } from "@/api";
import { ScheduleField } from "@/authoring/fields";
import { sameName } from "@/authoring/names";
import { describeSchedule } from "@/authoring/schedule";
import { asSettings, asText, type Settings } from "@/authoring/settings";
import { editLink } from "@/links";

export const mappingsTo = (mappings: Definition[], object: string) =>
  mappings.filter(({ settings }) => sameName(asText(asSettings(settings).to), object));

/** The mappings of one object run as one step, by the schedule of any that has one. */
export const scheduledAmong = (mappings: Definition[]) =>
  mappings.find(({ settings }) => asSettings(settings).schedule);

interface MappingScheduleProps {
  name: string | undefined;
  settings: Settings;
  change: (changes: Settings) => void;
}

export function MappingSchedule({ name, settings, change }: MappingScheduleProps) {
  const to = asText(settings.to);
  const siblings = mappingsTo(useDefinitions("mappings").definitions, to).filter((other) => other.name !== name);
  const governing = scheduledAmong(siblings);
  if (governing && !settings.schedule) {
    return (
      <div className="field" role="group" aria-label="Runs">
        <span className="mapping-caption">Runs</span>
        <span>{describeSchedule(governing.settings)}</span>
        <p>
          As set on <Link to={editLink(governing) ?? ""}>{governing.name}</Link>, since the mappings to {to} run
          together.
        </p>
      </div>
    );
  }
  const hint =
    siblings.length > 0 &&
    `Also governs ${siblings.map((other) => other.name).join(", ")}, since the mappings to ${to} run together.`;
  return <ScheduleField settings={settings} change={change} hint={hint} />;
}
