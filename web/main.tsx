import "./zod-without-eval.ts";
import "./styles.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { token } from "./api/client.ts";
import { startHostStream } from "./api/host-stream.ts";
import { queryClient } from "./api/queries.ts";
import { signIn } from "./api/sign-in.ts";
import { App } from "./app/app.tsx";
import { SignedOut } from "./app/signed-out.tsx";
import { applyTheme } from "./app/theme.ts";
import { keepSessionsFresh } from "./chat/freshness.ts";
import { startNotifying } from "./dialogs/pending.ts";
import { ignoreRepeats } from "./ui/repeats.ts";

applyTheme();
ignoreRepeats();
const problem = await signIn();
if (token()) {
  keepSessionsFresh();
  startNotifying();
  startHostStream();
}
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>{token() ? <App /> : <SignedOut problem={problem} />}</QueryClientProvider>,
);
