/** Environment variables. Always passed in, so that a host never depends on the process it is embedded in. */
export type Environment = Readonly<Record<string, string | undefined>>;
