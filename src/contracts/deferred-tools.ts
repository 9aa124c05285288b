/** The host's tool that loads deferred tools. Only Roundhouse's own agents have it, so only their tools are deferred. */
export const LOADER_TOOL = "mcp__roundhouse-tools__load";

/** What the model calls a deferred tool through. The gateway unwraps it, so no agent ever sees this name. */
export const DISPATCHER_TOOL = "call_tool";
