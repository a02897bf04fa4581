export * from "./client";
export * from "./hooks";
export * from "./live";
export * from "./runs";
export * from "./types";
export * from "./readonly";
