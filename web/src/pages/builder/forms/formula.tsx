import { CodeEditor, type EditorFunction, useFunctions } from "@/editor";
import { fold } from "../model/json";
import { faultsWithin } from "../model/reports";
import {
  Choice,
  FieldsPick,
  type FormProps,
  Group,
  List,
  More,
  NameText,
  Ordering,
  Text,
  types,
  Whole,
} from "./controls";

function Formulas({
  p,
  fields,
  report,
  functions,
  example,
}: FormProps & { functions: readonly EditorFunction[] | undefined; example: string }) {
  const list = p.at("fields");
  return (
    <List noun="formula" boxed at={list} blank={{ name: "", formulaExpression: "" }}>
      {(item, i) => {
        const [name, text, type] = [
          item.at("name").text,
          item.at("formulaExpression"),
          item.at("type", "businessType"),
        ];
        const earlier = list.names
          .slice(0, i)
          .filter(Boolean)
          .map((other) => ({ name: other }));
        return (
          <>
            <div className="builder-row">
              <NameText label="Field name" placeholder="Name of the new field" at={item} />
              <Choice
                label="Type"
                at={type}
                options={{ "": "Type of its result", ...types }}
                onChange={(chosen) => item.assign({ type: chosen || undefined, businessType: undefined })}
              />
            </div>
            <CodeEditor
              language="formula"
              label="Formula"
              minLines={2}
              placeholder={example}
              fields={[...fields, ...earlier]}
              functions={functions}
              value={text.text}
              onChange={(value) => text.set(value, text.path)}
              errors={name ? faultsWithin(name, report) : []}
            />
            <More label="Default and format" inUse={item.at("defaultValue").text !== ""}>
              <div className="builder-row">
                <Group label="In place of null">
                  <Text label="In place of null" optional at={item.at("defaultValue")} />
                </Group>
                {fold(type.text) === "number" && (
                  <Group label="Decimals">
                    <Whole label="Decimals" at={item.at("scale")} />
                  </Group>
                )}
                {/^(text|date)/.test(fold(type.text)) && (
                  <Group label="Date pattern">
                    <Text label="Date pattern" optional placeholder="yyyy-MM-dd" at={item.at("format")} />
                  </Group>
                )}
              </div>
            </More>
          </>
        );
      }}
    </List>
  );
}

export function FormulaForm(props: FormProps) {
  const functions = useFunctions()?.filter(({ group }) => group !== "Aggregates" && group !== "Window functions");
  return <Formulas {...props} functions={functions} example="Type a field or a function, or Ctrl-Space" />;
}

export function WindowForm(props: FormProps) {
  const { p, fields } = props;
  const functions = useFunctions();
  return (
    <>
      <Group label="Within each">
        <FieldsPick label="Within each" at={p.at("partitionBy")} fields={fields} />
      </Group>
      <Group label="In order of">
        <Ordering label="In order of" at={p.at("orderBy")} fields={fields} />
      </Group>
      <Formulas {...props} functions={functions} example="row_number(), or amount - lag(amount)" />
    </>
  );
}
