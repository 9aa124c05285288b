import { expect, test } from "vitest";
import { expandHome } from "../../src/config/home.ts";
import { shorten, wellFormed } from "../../src/contracts/text.ts";

test("a cut never leaves half of a character", () => {
  expect([3, 4, 5].map((limit) => shorten("ab😀c", limit))).toEqual(["ab…", "ab😀…", "ab😀c"]);
  expect(wellFormed("😀😀".slice(1))).toBe("\uFFFD😀");
});

test("a tilde is the home folder only where it is a path's whole first part", () => {
  const paths = ["~", "~/a", "~ada/a", "a/~/b"].map((path) => expandHome(path, { HOME: "/users/$&" }));
  expect(paths).toEqual(["/users/$&", "/users/$&/a", "~ada/a", "a/~/b"]);
});
