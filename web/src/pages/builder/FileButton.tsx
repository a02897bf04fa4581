import { type ComponentProps, useRef } from "react";
import { Button } from "@/ui";

type FileButtonProps = ComponentProps<typeof Button> & { folder?: boolean; onFiles: (files: File[]) => void };

/** Asks for a file, or for all those of a folder. */
export function FileButton({ folder, onFiles, ...rest }: FileButtonProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...rest} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        {...(folder && { webkitdirectory: "" })}
        onChange={({ target }) => {
          if (target.files?.length) onFiles([...target.files]);
          target.value = "";
        }}
      />
    </>
  );
}
