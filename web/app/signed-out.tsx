import { Code } from "../ui/index.ts";

export function SignedOut({ problem }: { problem: string | undefined }) {
  return (
    <main className="mx-auto flex h-dvh max-w-sm flex-col items-center justify-center gap-2 px-6 text-center">
      <img src="/icon.svg" alt="" className="mb-2 size-10" />
      <h1 className="font-semibold text-lg">Sign in with a launch link</h1>
      {problem && <p className="text-danger">{problem}.</p>}
      <p className="text-muted">
        Run <Code className="text-ink">roundhouse link{location.port && ` --port ${location.port}`}</Code> in a terminal
        and open the link that it prints. A link works once, and this browser then stays signed in.
      </p>
    </main>
  );
}
