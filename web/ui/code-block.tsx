import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import { memo, type ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";
import { CopyButton, Scroller } from "./text-boxes.tsx";

const MAX_HIGHLIGHTED_CHARACTERS = 30_000;
const lowlight = createLowlight(common);

function highlight(code: string, language: string): ReactNode {
  if (code.length > MAX_HIGHLIGHTED_CHARACTERS || !lowlight.registered(language)) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs });
}

export const CodeBlock = memo(({ code, language = "" }: { code: string; language?: string }) => (
  <div dir="ltr" className="group/code relative rounded-lg border bg-well">
    <Scroller className="rounded-lg px-3.5 py-3">
      <pre className="text-xs leading-5">
        <code>{highlight(code, language)}</code>
      </pre>
    </Scroller>
    <CopyButton
      text={code}
      label="Copy the code"
      className="absolute top-1.5 right-1.5 bg-well pointer-fine:opacity-0 focus-visible:opacity-100 group-hover/code:opacity-100"
    />
  </div>
));
