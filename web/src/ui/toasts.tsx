import { X } from "lucide-react";
import { useEffect, useState } from "react";
import { IconButton } from "./Button";
import { toneIcons, type Tone } from "./states";

interface Toast {
  id: number;
  message: string;
  tone: Tone;
}

let show: ((toast: Toast) => void) | undefined;
let lastID = 0;

/** Says briefly what happened. An error stays until it is dismissed. */
export function toast(message: string | Error, tone: Tone = "ok") {
  show?.(
    message instanceof Error
      ? { id: ++lastID, message: message.message, tone: "danger" }
      : { id: ++lastID, message, tone },
  );
}

export function Toasts() {
  const [toasts, setToasts] = useState<Toast[]>([]);
  const dismiss = (id: number) => setToasts((all) => all.filter((other) => other.id !== id));
  useEffect(() => {
    show = (added) => {
      setToasts((all) => [...all.filter((other) => other.message !== added.message).slice(-2), added]);
      if (added.tone !== "danger") setTimeout(() => dismiss(added.id), 5000);
    };
  }, []);
  return (
    <div className="toasts stack" role="log" aria-label="Messages">
      {toasts.map(({ id, message, tone }) => {
        const Icon = toneIcons[tone];
        return (
          <div key={id} className={`toast row tone-${tone}`}>
            <Icon aria-hidden />
            <span className="grow">{message}</span>
            <IconButton small label="Dismiss" icon={X} onClick={() => dismiss(id)} />
          </div>
        );
      })}
    </div>
  );
}
