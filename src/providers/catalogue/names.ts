/** Providers also list models that cannot hold a conversation. */
const NOT_FOR_CHAT =
  /embed|whisper|tts|transcribe|realtime|audio|image|moderation|guard|ocr|live|voice|voxtral|orpheus|search|robotics|^ft:|\.ft-/i;
const SNAPSHOT = /[-@](20\d\d-?\d\d-?\d\d|\d\d-(\d\d|20\d\d)|(0\d|1[0-2])[0-3]\d)$/;
const SIZE = /^a?\d+[bt]$/;
/** No real id is longer, and the patterns here are not made for more. */
const MAX_NAME_CHARS = 200;

/** As far as its name shows. */
export function isForChat(id: string): boolean {
  return !NOT_FOR_CHAT.test(id);
}

/** An id in lower case, without the date of a snapshot. */
export function undated(id: string): string {
  return id.toLowerCase().replace(SNAPSHOT, "");
}

/** The same for every host's spelling: `us.anthropic.claude-opus-4-6-v1:0`, `anthropic/claude-opus-4.6:nitro`. */
export function plainName(id: string): string {
  const name = id.slice(id.lastIndexOf("/") + 1).slice(0, MAX_NAME_CHARS);
  const bare = name.toLowerCase().replace(/^([a-z-]+\.)+|(-v\d)?:\d+$|-v1$|:[a-z]+$/g, "");
  return undated(bare).replace(/(?<=\d)[.p](?=\d)|[:_]/g, "-");
}

/** `kimi-k3-1-pro` is version 3.1 of the family `kimi`, with the word `pro`. */
export interface Lineage {
  family: string;
  version: number | undefined;
  words: string[];
}

/** Takes a plain name apart. */
export function lineageOf(name: string): Lineage {
  const [, family = "", rest = ""] = /^([a-z]*)(.*)$/s.exec(name) ?? [];
  const version = /(?:^|-)[a-z]?(\d\d?)o?(?:-(\d\d?))?(?=-|$)/.exec(rest);
  return {
    family,
    version: version ? Number(version[1]) * 100 + Number(version[2] ?? 0) : undefined,
    words: rest
      .replace(version?.[0] ?? "", "")
      .split("-")
      .filter(Boolean),
  };
}

/**
 * The model that a new one takes after: of its family and no newer, with the most words in common, then the newest.
 * A model from before the family's current ones has none, since limits grow with time.
 */
export function nearestRelative<Known extends Lineage & { current: boolean }>(
  { family, version, words }: Lineage,
  known: readonly Known[],
): Known | undefined {
  const members = known.filter((each) => each.family === family);
  const shared = (other: Lineage): number => other.words.filter((word) => words.includes(word)).length;
  const isNoNewer = (other: Lineage): boolean => other.version === undefined || other.version <= (version ?? Infinity);
  if (!members.some((each) => each.current && each.version !== undefined && isNoNewer(each))) return undefined;
  // Without a version a name says little, and the sizes of one version differ more than the versions do.
  const needsWord = version === undefined || words.some((word) => SIZE.test(word));
  return members
    .filter((each) => (each.current ? isNoNewer(each) : version !== undefined && each.version === version))
    .filter((each) => shared(each) > 0 || !(needsWord || each.version === undefined))
    .sort((a, b) => shared(b) - shared(a) || (b.version ?? 0) - (a.version ?? 0) || a.words.length - b.words.length)[0];
}
