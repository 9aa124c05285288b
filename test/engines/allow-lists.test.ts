// A new release of the SDK that fails here offers something that nobody has looked at yet.
import { join } from "node:path";
import { expect, test } from "vitest";
import { builtInTools } from "../../src/engines/claude-sdk/built-in-tools.ts";
import { offeredCommands, replacementFor } from "../../src/engines/claude-sdk/slash-commands.ts";
import { byTag, lastRequest, runs, startWorld, toolsNamedIn } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";

test("a session has these tools, skills and variables of Claude Code's, and no others", async () => {
  const variables = {
    CLAUDE_CODE_GLOB_HIDDEN: "seen-setting",
    CLAUDE_CODE_NEXT_YEARS_LOGIN: "seen-login",
    CLAUDE_BRIDGE_OAUTH_TOKEN: "seen-bridge",
  };
  const world = await startWorld(byTag({ env: [runs("env | grep seen- | sort")] }), {}, variables);
  writeFiles(join(world.userHome, ".claude"), { "commands/brew.md": "Brew tea." });
  const host = await world.openHost({ onPermission: () => true });
  const session = await host.sessions.create({ cwd: world.project, sdkOptions: { env: { CLAUDE_APP: "seen-app" } } });
  await session.send("#env").result();
  const { userText, toolResults } = lastRequest(world);

  expect(toolResults[0].text.match(/seen-\w+/g)).toEqual(["seen-app", "seen-setting"]);
  expect(
    toolsNamedIn(lastRequest(world))
      .filter((name) => !name.startsWith("mcp__"))
      .sort()
      .join(" "),
  ).toBe(
    "Agent Bash Edit EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree Monitor NotebookEdit Read ReportFindings " +
      "SendMessage Skill TaskStop TodoWrite WebFetch Workflow Write",
  );
  const listing = /skills are available.*?<\/system-reminder>/s.exec(userText)[0];
  const skills = [...listing.matchAll(/^- ([\w-]+)(?::|$)/gm)].map(([, name]) => name);
  const offered = (await session.slashCommands()).map(({ name }) => name);
  expect(skills).toEqual(expect.arrayContaining(["brew", "simplify"]));
  expect(skills.filter((name) => !offered.includes(name))).toEqual([]);
  expect(await session.send("/settings theme=dark").result()).toMatchObject({
    text: expect.stringContaining("not available"),
  });
});

test("Glob and Grep stand in for a shell that the settings deny", async () => {
  const world = await startWorld(byTag({}));
  writeFiles(join(world.userHome, ".claude"), { "settings.json": '{"permissions": {"deny": ["Bash"]}}' });
  const session = await (await world.openHost()).sessions.create({ cwd: world.project });
  await session.send("Hello").result();
  expect(lastRequest(world).tools.filter((name) => /^(Bash|Glob|Grep)$/.test(name))).toEqual(["Glob", "Grep"]);
});

test("an app can ask for Glob and Grep, but for no tool that is left out", () => {
  expect(builtInTools({ allowedTools: ["Glob(./**)"] }, [])).toContain("Grep");
  expect(builtInTools({ disallowedTools: ["Bash"] }, [])).toContain("Glob");
  expect(builtInTools({ tools: ["Grep", "CronCreate", "AskUserQuestion"] }, [])).toEqual(["Grep"]);
});

test("a new command of Claude Code's is neither offered nor run, and the user's own is", async () => {
  const commands = [
    { name: "upload", aliases: ["up", "send"], builtin: true, description: "", argumentHint: "" },
    { name: "send", description: "", argumentHint: "" },
  ];
  const answer = (text: string) => replacementFor(text, { supportedCommands: async () => commands });
  expect(offeredCommands(commands)).toMatchObject([{ name: "send" }]);
  expect(await Promise.all(["/upload", " /up all", "/send", "/tmp/up is"].map(answer))).toEqual([
    expect.stringContaining("not available"),
    expect.stringContaining("not available"),
    undefined,
    undefined,
  ]);
});
