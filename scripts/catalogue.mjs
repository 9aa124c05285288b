// Makes catalogue/models.json anew from the newest public data. It needs a build: `npm run catalogue`.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { buildTable } from "#dist/providers/catalogue/build.js";
import { downloadSource } from "#dist/providers/catalogue/download.js";
import { formatTable } from "#dist/providers/catalogue/table.js";

const file = new URL("../catalogue/models.json", import.meta.url);
const previous = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
const table = buildTable(await downloadSource(process.env), previous);
writeFileSync(file, formatTable(table));
console.log(`The catalogue is now that of ${table.source}, gathered at ${table.date}.`);
