import type { ReactNode } from "react";
import { useLocation, useParams } from "wouter";
import { useCommand } from "../api/queries.ts";
import { Code, ErrorNote, Page, Tabs } from "../ui/index.ts";
import { CapsTab } from "./caps-tab.tsx";
import { ModelsTab } from "./models-tab.tsx";
import { PermissionsTab } from "./permissions-tab.tsx";
import { ProvidersTab } from "./providers-tab.tsx";

const TABS = [
  { value: "providers", label: "Providers", content: ProvidersTab },
  { value: "models", label: "Models", content: ModelsTab },
  { value: "permissions", label: "Permissions", content: PermissionsTab },
  { value: "caps", label: "Caps", content: CapsTab },
] as const;

export default function SettingsPage(): ReactNode {
  const [, navigate] = useLocation();
  const { tab } = useParams();
  const { data: settings, error } = useCommand("config:get", {});
  const { value, content: Content } = TABS.find((each) => each.value === tab) ?? TABS[0];
  return (
    <Page title="Settings">
      <ErrorNote
        error={error ?? (settings?.problem && { remedy: "The last good config stays in force.", ...settings.problem })}
      />
      <Tabs
        label="Settings"
        value={value}
        tabs={TABS}
        onChange={(next) => navigate(`/settings/${next}`, { replace: true })}
      >
        <div className="flex flex-col gap-8">{settings && <Content settings={settings} />}</div>
      </Tabs>
      {settings?.file && value !== "permissions" && (
        <p className="text-muted text-xs">
          Changes go to <Code>{settings.file}</Code> and keep its comments. Pasted keys are stored apart.
        </p>
      )}
    </Page>
  );
}
