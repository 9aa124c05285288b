import type { McpSdkServerConfigWithInstance } from "@anthropic-ai/claude-agent-sdk";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describeError, toErrorInfo } from "../../contracts/errors.ts";
import { qualifiedName, type ToolResult, type ToolServer, textResult } from "../../tools/provider.ts";

/** Serves the host's tools to the SDK over its own control channel, so that nothing of them reaches the subprocess. */
export function toSdkServer({ name, tools, guidance }: ToolServer): McpSdkServerConfigWithInstance {
  const instance = new McpServer({ name, version: "1" }, { capabilities: { tools: {} } });
  // A tool that the system prompt names must not wait behind tool search.
  const metaOf = (tool: { name: string }): Record<string, boolean> | undefined =>
    guidance?.includes(qualifiedName({ name }, tool)) ? { "anthropic/alwaysLoad": true } : undefined;
  instance.server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema: { ...inputSchema, type: "object" as const },
      _meta: metaOf({ name }),
    })),
  }));
  instance.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const tool = tools.find((candidate) => candidate.name === params.name);
    const call = { toolUseId: String(params._meta?.["claudecode/toolUseId"]), signal };
    try {
      return toMcpResult((await tool?.run(params.arguments ?? {}, call)) ?? textResult("There is no such tool.", true));
    } catch (error) {
      return toMcpResult(textResult(describeError(toErrorInfo(error)), true));
    }
  });
  return { type: "sdk", name, instance };
}

function toMcpResult({ content, isError }: ToolResult): CallToolResult {
  return {
    isError,
    content: content.map((part) =>
      part.type === "text" ? part : { type: "image", mimeType: part.mediaType, data: part.data },
    ),
  };
}
