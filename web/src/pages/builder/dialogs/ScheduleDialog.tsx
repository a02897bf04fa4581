import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, ApiError } from "@/api";
import { days, lineOf, type Mode, modes, readSchedule, type Schedule } from "@/authoring/schedule";
import { ownMessage } from "@/authoring/useDraft";
import { capitalize } from "@/format";
import { Button, Dialog, ErrorNotice, FormField, Input, Select } from "@/ui";
import { changed, type Json } from "../model/json";

/** Fails with what the server would refuse in a schedule. */
async function check(schedule: object) {
  const { own } = await api("POST /definitions/{section}/{name}/check", {
    path: { section: "transforms", name: "this schedule" },
    body: { settings: { ...schedule, sql: "SELECT 1 AS one" } },
  });
  const fault = own?.find(({ setting, warning }) => !warning && (setting?.[0] ?? "") in schedule);
  if (fault) throw new ApiError(422, capitalize(ownMessage(fault)));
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

  const apply = useMutation({
    mutationFn: async () => {
      const members = {
        schedule: lineOf(schedule),
        timezone: hasZone && schedule.zone !== "UTC" ? schedule.zone : undefined,
      };
      if (mode === "cron") await check(members);
      onChange(changed(settings, (root) => root.assign(members)));
      onClose();
    },
  });

  return (
    <Dialog
      title="Schedule"
      onClose={onClose}
      onSubmit={() => apply.mutate()}
      footer={
        <>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={apply.isPending}>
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
      <ErrorNotice error={apply.error} />
    </Dialog>
  );
}
