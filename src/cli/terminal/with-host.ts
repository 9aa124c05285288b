import type { Host, HostOptions } from "../../wiring/host.ts";

/** The host is loaded here, so that help and usage errors do not wait for it. */
export async function withHost(work: (host: Host) => Promise<void>, options?: HostOptions): Promise<void> {
  const { createHost } = await import("../../wiring/host.ts");
  const host = await createHost({ keepWarm: false, ...options });
  try {
    await work(host);
  } finally {
    await host.close();
  }
}
