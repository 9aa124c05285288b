/** Remembers a figure for each part of a request, which is the same object for as long as requests repeat it. */
export function onceEach<Part extends object>(compute: (part: Part) => number): (part: Part) => number {
  const known = new WeakMap<Part, number>();
  return (part) => {
    let figure = known.get(part);
    if (figure === undefined) {
      figure = compute(part);
      known.set(part, figure);
    }
    return figure;
  };
}
