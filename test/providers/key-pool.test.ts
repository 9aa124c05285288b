import { expect, onTestFinished, test } from "vitest";
import { KeyPool } from "../../src/providers/key-pool.ts";
import { newHome, open } from "../store/support.ts";

const MINUTE = 60_000;
const keyOf = (label: string, weight = 1) => ({ label, weight, secret: `secret-${label}`, fingerprint: label });
const [a, b] = [keyOf("a"), keyOf("b")];
const limited = { condition: "cooling", reason: "Slow down" } as const;

async function startPool(keys = [a, b], home = newHome()) {
  const store = await open({ home });
  const clock = { now: 0 };
  const pool = new KeyPool({ states: store.keys, watch: store.watch, now: () => clock.now });
  onTestFinished(() => pool.close());
  const provider = { id: "work", keys };
  const pick = (options = {}) => pool.pick(provider, { exclude: new Set(), retrySetAside: false, ...options });
  const picks = async (count: number, options = {}) => {
    let labels = "";
    while (labels.length < count) labels += (await pick(options)).key?.label ?? "-";
    return labels;
  };
  return { pool, store, clock, pick, picks, health: () => pool.health(provider) };
}

test("weights are spread smoothly", async () => {
  const { picks } = await startPool([keyOf("a", 5), b, keyOf("c")]);
  expect(await picks(14)).toBe("aabacaa".repeat(2));
});

test("a session stays on its key until it fails, and then on the next", async () => {
  const { pool, picks, clock } = await startPool();
  expect(await picks(3, { affinity: "s" })).toBe("aaa");
  await pool.reportFailure(a, limited);
  expect(await picks(1, { affinity: "s" })).toBe("b");
  clock.now = 2 * MINUTE;
  expect(await picks(3, { affinity: "s" })).toBe("bbb");
});

test("a cooldown doubles from 1 to 15 minutes, counts failures in flight once, and is reset by a success", async () => {
  const { pool, clock, health } = await startPool();
  const coolAndWait = async () => {
    await Promise.all([pool.reportFailure(a, limited), pool.reportFailure(a, limited)]);
    const start = clock.now;
    clock.now = (await health())[0].until ?? 0;
    return (clock.now - start) / MINUTE;
  };
  for (const minutes of [1, 2, 4, 8, 15, 15]) expect(await coolAndWait()).toBe(minutes);
  await pool.reportSuccess(a);
  expect(await coolAndWait()).toBe(1);
});

test("when every key cools, one is still given, but never before its Retry-After", async () => {
  const { pool, pick, picks, clock } = await startPool([a]);
  await pool.reportFailure(a, limited);
  expect(await picks(1)).toBe("a");
  await pool.reportFailure(a, { ...limited, retryAfterMs: 5000 });
  expect(await pick({ retrySetAside: true })).toMatchObject({ key: undefined, notBefore: 5000 });
  clock.now = 5000;
  expect(await picks(1)).toBe("a");
});

test.each(["rejected", "spent"] as const)("a %s key rests for 15 minutes, unless no other works", async (condition) => {
  const { pool, picks, clock, health } = await startPool();
  await pool.reportFailure(a, { condition, reason: "No" });
  expect((await health())[0]).toMatchObject({ condition, reason: "No", until: 15 * MINUTE });
  expect(await picks(2, { retrySetAside: true })).toBe("bb");
  clock.now = MINUTE;
  await pool.reportFailure(b, { condition, reason: "No" });
  expect([await picks(1), await picks(1, { retrySetAside: true })]).toEqual(["-", "a"]);
  clock.now = 15 * MINUTE;
  expect(await picks(2)).toBe("aa");
});

test("another process learns of a cooldown, and the store holds no key", async () => {
  const home = newHome();
  const [first, second] = [await startPool([a, b], home), await startPool([a, b], home)];
  expect(await second.picks(2)).toBe("ab");
  await first.pool.reportFailure(a, limited);
  await expect.poll(() => second.picks(2)).toBe("bb");
  expect(JSON.stringify(await second.store.keys.list())).not.toContain("secret");
});
