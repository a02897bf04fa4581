import { useState } from "react";
import { Button, Dialog, FormField, Input, Select } from "@/ui";
import { changed, type Json, Place } from "../model/json";

const days = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const modes = {
  on_change: "When its inputs change",
  hourly: "Every hour",
  daily: "Every day",
  weekly: "Every week",
  cron: "By a cron line",
  manual: "Only when asked",
};
type Mode = keyof typeof modes;

interface Schedule {
  mode: Mode;
  time: string;
  day: string;
  cron: string;
  zone: string;
}

function readSchedule(settings: Json): Schedule {
  const root = new Place(settings);
  const line = root.at("schedule").text.trim() || "on_change";
  const read = { time: "06:00", day: "1", cron: "*/15 * * * *", zone: root.at("timezone").text || "UTC" };
  const word = line.toLowerCase();
  if (word === "on_change" || word === "manual") return { ...read, mode: word };
  if (line === "0 * * * *") return { ...read, mode: "hourly", cron: line };
  const [, minute, hour = "", day = "*"] = /^(\d\d?) (\d\d?) \* \* ([0-6*])$/.exec(line) ?? [];
  if (minute === undefined) return { ...read, mode: "cron", cron: line };
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  return day === "*"
    ? { ...read, mode: "daily", time, cron: line }
    : { ...read, mode: "weekly", time, day, cron: line };
}

function lineOf({ mode, time, day, cron }: Schedule): string | undefined {
  const [hour, minute] = time.split(":").map(Number);
  return {
    on_change: undefined,
    manual: "manual",
    hourly: "0 * * * *",
    daily: `${minute} ${hour} * * *`,
    weekly: `${minute} ${hour} * * ${day}`,
    cron: cron.trim(),
  }[mode];
}

export function describeSchedule(settings: Json): string {
  const { mode, time, day, cron } = readSchedule(settings);
  return {
    on_change: "On change",
    manual: "Manual",
    hourly: "Hourly",
    daily: `Daily at ${time}`,
    weekly: `${days[Number(day)]}s at ${time}`,
    cron,
  }[mode];
}

export function ScheduleDialog({
  settings,
  onChange,
  onClose,
}: {
  settings: Json;
  onChange: (settings: Json) => void;
  onClose: () => void;
}) {
  const [schedule, setSchedule] = useState(() => readSchedule(settings));
  const set = (change: Partial<Schedule>) => setSchedule({ ...schedule, ...change });
  const { mode } = schedule;
  const hasTime = mode === "daily" || mode === "weekly";
  const hasZone = hasTime || mode === "cron";

  function apply() {
    onChange(
      changed(settings, (root) =>
        root.assign({
          schedule: lineOf(schedule),
          timezone: hasZone && schedule.zone !== "UTC" ? schedule.zone : undefined,
        }),
      ),
    );
    onClose();
  }

  return (
    <Dialog
      title="Schedule"
      onClose={onClose}
      onSubmit={apply}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary">
            Apply
          </Button>
        </>
      }
    >
      <FormField label="Run" hint="It takes effect when you save the transform.">
        <Select
          value={mode}
          options={Object.entries(modes).map(([value, label]) => ({ value: value as Mode, label }))}
          onChange={(chosen) => set({ mode: chosen })}
        />
      </FormField>
      {mode === "weekly" && (
        <FormField label="Day">
          <Select
            value={schedule.day}
            options={days.map((label, day) => ({ value: String(day), label }))}
            onChange={(day) => set({ day })}
          />
        </FormField>
      )}
      {hasTime && (
        <FormField label="Time">
          <Input type="time" required value={schedule.time} onChange={(time) => set({ time })} />
        </FormField>
      )}
      {mode === "cron" && (
        <FormField label="Cron line" hint="Minute, hour, day of the month, month and day of the week; or @every 90s.">
          <Input className="mono" required value={schedule.cron} onChange={(cron) => set({ cron })} />
        </FormField>
      )}
      {hasZone && (
        <FormField label="Time zone">
          <Select
            value={schedule.zone}
            options={[...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])]}
            onChange={(zone) => set({ zone })}
          />
        </FormField>
      )}
    </Dialog>
  );
}
