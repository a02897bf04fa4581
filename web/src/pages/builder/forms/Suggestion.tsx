import { Sparkles } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "@/ui";

/** Fills in settings that follow from the data. The focus stays in the form when the button goes. */
export function Suggestion({ onClick, children }: { onClick: () => void; children: ReactNode }) {
  return (
    <Button
      small
      className="builder-suggestion"
      icon={Sparkles}
      onClick={({ currentTarget }) => {
        currentTarget.parentElement?.querySelector("input")?.focus();
        onClick();
      }}
    >
      {children}
    </Button>
  );
}
