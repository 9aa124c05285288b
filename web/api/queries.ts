import {
  QueryClient,
  type UseMutationResult,
  type UseQueryOptions,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import type { CommandInput, CommandName, CommandOutput } from "../../src/client/index.ts";
import { toastError } from "../ui/toast.tsx";
import { call } from "./client.ts";
import { connection } from "./host-stream.ts";

// The server is on this machine, so being offline says nothing about it.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

/** Fetches these commands' answers again, wherever they are shown. With no name: all of them. */
export async function refresh(...names: CommandName[]): Promise<void> {
  const predicate = ({ queryKey }: { queryKey: readonly unknown[] }): boolean =>
    names.length === 0 || names.includes(queryKey[0] as CommandName);
  // An answer that is under way may be from before the change.
  await queryClient.cancelQueries({ predicate });
  await queryClient.invalidateQueries({ predicate });
}

connection.subscribe(() => connection.get() && void refresh());

// No event tells of a change to the settings, so the tab that makes one tells the others.
const otherTabs = new BroadcastChannel("roundhouse.changes");
otherTabs.onmessage = ({ data }: MessageEvent<CommandName[]>) => void refresh(...data);

function refreshEverywhere(names: CommandName[]): Promise<void> {
  otherTabs.postMessage(names);
  return refresh(...names);
}

type QueryOptions<Name extends CommandName> = Omit<UseQueryOptions<CommandOutput<Name>>, "queryKey" | "queryFn">;

/** The answer of a command that only reads. */
export function useCommand<Name extends CommandName>(
  name: Name,
  input: CommandInput<Name>,
  options: QueryOptions<Name> = {},
): UseQueryResult<CommandOutput<Name>> {
  return useQuery({ queryKey: [name, input], queryFn: () => call(name, input), ...options });
}

interface ActionOptions {
  /** The commands whose answers this one changes. */
  refreshes?: CommandName[];
  /** The caller shows `error` itself, in place of a toast. */
  inlineError?: boolean;
}

/** A command that changes something: `action.mutate(input, { onSuccess })`. */
export function useAction<Name extends CommandName>(
  name: Name,
  { refreshes, inlineError }: ActionOptions = {},
): UseMutationResult<CommandOutput<Name>, Error, CommandInput<Name>> {
  return useMutation({
    mutationFn: (input: CommandInput<Name>) => call(name, input),
    onError: inlineError ? undefined : (error) => toastError(error),
    onSettled: () => (refreshes?.length ? refreshEverywhere(refreshes) : undefined),
  });
}
