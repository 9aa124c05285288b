export interface Closable {
  close(): void | Promise<void>;
}

/** Takes parts in the order they were opened. Closes the last first, and every one even if another fails. */
export async function closeAll(opened: readonly Closable[]): Promise<void> {
  const failures: unknown[] = [];
  for (const part of opened.toReversed()) {
    try {
      await part.close();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}
