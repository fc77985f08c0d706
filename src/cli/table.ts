/** Lays out rows under their headings. A column of figures is aligned to the right. */
export function formatTable(headings: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const cells = [headings, ...rows].map((row) => row.map((cell) => String(cell).replace(/\s/g, " ")));
  const columns = headings.map((_, column) => ({
    width: cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
    isFigures: cells.slice(1).every((row) => /^(-?\d.{0,14}|-?)$/.test(row[column] ?? "")),
  }));
  const formatRow = (row: readonly string[]): string =>
    columns
      .map(({ width, isFigures }, column) => (row[column] ?? "")[isFigures ? "padStart" : "padEnd"](width))
      .join("  ")
      .trimEnd();
  return cells.map(formatRow).join("\n");
}
