import { createRequire } from "node:module";
import { RoundhouseError } from "../contracts/errors.ts";

const SDK = "@anthropic-ai/claude-agent-sdk";

/** The Claude Code program that the SDK installs, in a package for each platform. */
export function claudeBinary(): string {
  const { platform, arch } = process;
  const file = `${SDK}-${platform}-${arch}${usesMusl() ? "-musl" : ""}/claude${platform === "win32" ? ".exe" : ""}`;
  try {
    return createRequire(createRequire(import.meta.url).resolve(SDK)).resolve(file);
  } catch (cause) {
    throw new RoundhouseError("engine", `Claude Code for ${platform} on ${arch} is not installed (${file}).`, {
      remedy: "Install Roundhouse's dependencies again on this machine, without --omit=optional.",
      cause,
    });
  }
}

function usesMusl(): boolean {
  if (process.platform !== "linux") return false;
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime === undefined;
}
