import { type ComponentProps, useRef } from "react";
import { Button, toast } from "@/ui";

/** The size of the largest export that the server reads. */
const largest = 16 << 20;

/** Asks for an export's file, and gives its text. */
export function FileButton({
  onText,
  ...rest
}: ComponentProps<typeof Button> & { onText: (text: string, name: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...rest} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        accept=".json,.wdpr,.xml"
        onChange={({ target }) => {
          const [file] = target.files ?? [];
          if (file && file.size > largest)
            toast(new Error(`${file.name} is larger than 16 MiB. Export one transform at a time.`));
          else
            file?.text().then(
              (text) => onText(text, file.name),
              (error: Error) => toast(error),
            );
          target.value = "";
        }}
      />
    </>
  );
}
