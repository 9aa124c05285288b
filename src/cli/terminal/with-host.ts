import { createHost, type Host, type HostOptions } from "../../wiring/host.ts";

/** A host for one command, which keeps no spare subprocess. */
export async function withHost(work: (host: Host) => Promise<void>, options?: HostOptions): Promise<void> {
  const host = await createHost({ keepWarm: false, ...options });
  try {
    await work(host);
  } finally {
    await host.close();
  }
}
