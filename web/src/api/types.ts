import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Definition = Schemas["Definition"];
export type Field = Schemas["Field"];
export type ObjectStatus = Schemas["ObjectStatus"];
export type Problem = Schemas["Problem"];
export type RowsPage = Schemas["Page"];
export type StepReport = Schemas["StepReport"];
export type Section = paths["/tarn/v1/definitions/{section}/{name}"]["get"]["parameters"]["path"]["section"];

/** An object that some definition writes, built or not. */
export interface LakeObject {
  /** As SQL and the API take it: orders, model.Individual. */
  name: string;
  layer: string;
  object: string;
  fields: Field[];
  key: string[];
  writer: { kind: string; name: string };
}
