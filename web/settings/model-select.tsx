import { type ComponentProps, type ReactNode, useState } from "react";
import { Input, Select } from "../ui/index.ts";

export interface ModelGroup {
  name: string;
  options: { value: string; label: string }[];
}

interface ModelSelectProps extends Pick<ComponentProps<"input">, "id" | "aria-label" | "placeholder" | "className"> {
  groups: ModelGroup[];
  value: string;
  /** What choosing no model means. */
  none?: string;
  onChange(value: string): void;
}

/** No model's name starts with a space. */
const TYPE_ONE = " type";

/** A list of models that turns into a text field, since no list is complete. */
export function ModelSelect({ groups, value, none, onChange, placeholder, ...control }: ModelSelectProps): ReactNode {
  const [typing, setTyping] = useState(false);
  const offered = groups.filter(({ options }) => options.length > 0);
  if (typing || offered.length === 0) {
    return (
      <Input
        {...control}
        autoFocus={typing}
        spellCheck={false}
        autoCapitalize="none"
        placeholder={placeholder}
        value={value}
        onChange={({ target }) => onChange(target.value)}
        onBlur={() => setTyping(value.trim() !== "")}
      />
    );
  }
  const isListed = offered.some(({ options }) => options.some((option) => option.value === value));
  return (
    <Select
      {...control}
      value={value}
      onChange={({ target }) => (target.value === TYPE_ONE ? setTyping(true) : onChange(target.value))}
    >
      {(none !== undefined || value === "") && <option value="">{none ?? "Choose a model"}</option>}
      {value !== "" && !isListed && <option>{value}</option>}
      {offered.map(({ name, options }) => (
        <optgroup key={name} label={name}>
          {options.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </optgroup>
      ))}
      <option value={TYPE_ONE}>Type another…</option>
    </Select>
  );
}
