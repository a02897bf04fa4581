import { createContext, use } from "react";

/** Whether the session may only read. The server enforces that; pages use it to offer only what will work. */
export const ReadOnly = createContext(false);

export const useReadOnly = () => use(ReadOnly);
