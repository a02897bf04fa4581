import { useObjects } from "@/api";
import { objectName } from "../model/kinds";
import { datasetOf, findField, sameField } from "../model/names";
import { Checklist, type FormProps, Group } from "./controls";
import { Picker } from "./Picker";

export function LoadForm({ p, report }: FormProps) {
  const { objects } = useObjects();
  const object = objects.find(
    ({ layer, object }) => `${layer}.${object}`.toLowerCase() === report?.object?.toLowerCase(),
  );
  const listed = p.at("fields").names;
  const visible = object?.fields.filter(({ system }) => !system) ?? [];
  // A field that is loaded but that the object lacks stays in the list, so that it can be unchecked.
  const fields = [...visible, ...listed.filter((name) => !findField(visible, name)).map((name) => ({ name }))];

  function choose(name: string) {
    const chosen = objects.find((other) => other.name === name);
    if (chosen?.name !== object?.name || !chosen)
      p.assign({ dataset: datasetOf(chosen?.layer ?? "lake", chosen?.object ?? name), fields: [] });
  }

  return (
    <>
      <Group label="Object">
        <Picker
          label="Object"
          placeholder="Choose an object"
          value={objectName(p)}
          onChange={choose}
          options={objects.map(({ name }) => ({ name }))}
        />
      </Group>
      <Group label="Fields" hint={object && listed.length === 0 && "Fields that the object gains later are read too."}>
        <Checklist
          label="Fields"
          fields={fields}
          isChecked={({ name }) => listed.length === 0 || listed.some((other) => sameField(other, name))}
          onChange={(checked) =>
            p.at("fields").set(checked.map(({ name }) => listed.find((other) => sameField(other, name)) ?? name))
          }
        />
      </Group>
    </>
  );
}
