import { FormField, Input, Select } from "@/ui";

export type Reading = Partial<Record<"delimiter" | "encoding" | "decimal" | "sheet" | "records", string>>;

const encodings = [
  { value: "windows-1252", label: "Western (windows-1252)" },
  { value: "windows-1250", label: "Central European (windows-1250)" },
  { value: "windows-1251", label: "Cyrillic (windows-1251)" },
  { value: "windows-1253", label: "Greek (windows-1253)" },
  { value: "windows-1254", label: "Turkish (windows-1254)" },
  { value: "windows-1255", label: "Hebrew (windows-1255)" },
  { value: "windows-1256", label: "Arabic (windows-1256)" },
  { value: "windows-1257", label: "Baltic (windows-1257)" },
  { value: "windows-1258", label: "Vietnamese (windows-1258)" },
  { value: "windows-874", label: "Thai (windows-874)" },
  { value: "shift_jis", label: "Japanese (shift_jis)" },
  { value: "euc-kr", label: "Korean (euc-kr)" },
  { value: "gbk", label: "Simplified Chinese (gbk)" },
  { value: "big5", label: "Traditional Chinese (big5)" },
  { value: "macintosh", label: "Mac Roman (macintosh)" },
  { value: "utf-16", label: "UTF-16" },
];

interface ReadingFieldsProps {
  file: string;
  value: Reading;
  /** Whether the file is not text in the encoding that it was read in. */
  needsEncoding: boolean;
  onChange: (value: Reading) => void;
}

/** The settings that apply to a file's format, for when what was detected is wrong. */
export function ReadingFields({ file, value, needsEncoding, onChange }: ReadingFieldsProps) {
  const control = (key: keyof Reading) => ({
    value: value[key] ?? "",
    placeholder: "Detect",
    onChange: (text: string) => onChange({ ...value, [key]: text || undefined }),
  });
  const encoding = (
    <FormField
      label="Encoding"
      hint={value.encoding && "Check that the examples read right"}
      error={needsEncoding && "Choose the one that the file was saved in"}
    >
      <Select {...control("encoding")} placeholder="UTF-8" options={encodings} />
    </FormField>
  );
  const encodingIfNeeded = (needsEncoding || value.encoding !== undefined) && encoding;
  if (/\.parquet$/i.test(file)) return encodingIfNeeded;
  if (/\.xlsx$/i.test(file))
    return (
      <>
        <FormField label="Sheet" hint="Its name or number">
          <Input {...control("sheet")} />
        </FormField>
        {encodingIfNeeded}
      </>
    );
  if (/json/i.test(file.split(".").slice(1).join()))
    return (
      <>
        <FormField label="Records" hint="The path of the array, such as data.items">
          <Input {...control("records")} />
        </FormField>
        {encodingIfNeeded}
      </>
    );
  return (
    <>
      <FormField label="Delimiter">
        <Select {...control("delimiter")} options={["comma", "semicolon", "tab", "pipe", "space"]} />
      </FormField>
      {encoding}
      <FormField label="Decimal mark">
        <Select
          {...control("decimal")}
          options={[
            { value: ".", label: "point" },
            { value: ",", label: "comma" },
          ]}
        />
      </FormField>
    </>
  );
}
