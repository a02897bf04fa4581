import { asSettings, asText } from "./settings";

export const days = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
export const modes = {
  on_change: "When its inputs change",
  hourly: "Every hour",
  daily: "Every day",
  weekly: "Every week",
  cron: "By a cron line",
  manual: "Only when asked",
};
export type Mode = keyof typeof modes;

export interface Schedule {
  mode: Mode;
  time: string;
  day: string;
  cron: string;
  zone: string;
}

export function readSchedule(settings: unknown): Schedule {
  const root = asSettings(settings);
  const line = asText(root.schedule).trim() || "on_change";
  const read = { time: "06:00", day: "1", cron: "*/15 * * * *", zone: asText(root.timezone) || "UTC" };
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

export function lineOf({ mode, time, day, cron }: Schedule): string | undefined {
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

export function describeSchedule(settings: unknown): string {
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
