/** About the length of plain data as JSON. The count stops once it has passed `most`. */
export function sizeOf(value: unknown, most: number): number {
  let size = 0;
  for (const open = [value]; open.length > 0 && size <= most; ) {
    const next = open.pop();
    if (typeof next === "string") size += next.length;
    else if (typeof next === "object" && next !== null) {
      const members = Array.isArray(next) ? next : Object.values(next);
      size += 8 * members.length;
      if (size <= most) for (const member of members) open.push(member);
    }
  }
  return size;
}
