import type { ReactNode } from "react";
import { useHostEvents } from "../api/host-stream.ts";
import { refresh, useCommand } from "../api/queries.ts";
import { Card, Code, ErrorNote, Loading, Page, Section } from "../ui/index.ts";
import { AllowList } from "./allow-list.tsx";
import { Row, ToolList } from "./row.tsx";
import { Servers } from "./servers.tsx";
import { WebSearch } from "./web-search.tsx";

export default function ToolsPage(): ReactNode {
  const { data, error } = useCommand("tools:list", {});
  // Sessions find out how the servers are.
  useHostEvents(({ type }) => void ((type === "notice" || type === "result") && refresh("tools:list")));
  return (
    <Page title="Tools">
      <ErrorNote error={error} />
      {!data && !error && <Loading />}
      {data && (
        <>
          <Servers servers={data.servers} />
          {data.servers.length > 0 && <AllowList servers={data.servers} />}
          <Section
            title="Plugins"
            description={
              <>
                Each folder in <Code>{data.pluginFolder}</Code> with a <Code>plugin.json</Code> is a tool.
              </>
            }
          >
            <Card className="divide-y">
              {data.plugins.map(({ name, description, problem }) => (
                <Row
                  key={name}
                  name={name}
                  detail={description}
                  problem={problem}
                  status={problem ? ["danger", "Broken"] : ["success", "Ready"]}
                />
              ))}
              {data.plugins.length === 0 && <p className="p-3 text-muted">No plugins.</p>}
            </Card>
          </Section>
          <Section title="Toolkits" description="The model reads about a toolkit's functions only when it needs them.">
            <Card className="divide-y empty:hidden">
              {data.toolkits.map(({ name, description, problem, functions }) => (
                <Row
                  key={name}
                  name={name}
                  detail={description}
                  status={functions.length > 0 ? ["success", "Ready"] : ["neutral", "Not set up"]}
                >
                  {problem && <p className="wrap-anywhere whitespace-pre-wrap text-muted text-xs">{problem}</p>}
                  <ToolList noun="function" tools={functions} />
                </Row>
              ))}
            </Card>
          </Section>
          <WebSearch key={data.search} inUse={data.search} />
        </>
      )}
    </Page>
  );
}
