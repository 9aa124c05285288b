// Gemini wants a thought signature back on the part that it came on. Only a thinking block can carry one, so the
// block's signature starts with a mark that says which part that was.

/** The text or call after the thinking block. */
export const ON_NEXT_PART = "next.";
/** The thought itself or, for an empty block, an empty text part. */
export const ON_OWN_PART = "own.";
