// `npm run bench [name...]`. A suite is a folder here with a `suite.mjs`, whose `run()` yields rows of the table.
import { existsSync, readdirSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { describeRatio, formatTable, isMissed } from "./support/table.mjs";

const suiteFile = (name) => new URL(`./${name}/suite.mjs`, import.meta.url);
const known = readdirSync(new URL(".", import.meta.url)).filter((name) => existsSync(suiteFile(name)));

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !known.includes(name.split(":")[0]));
if (unknown !== undefined) {
  console.error(`There is no suite "${unknown}". Choose from: ${known.join(", ")}.`);
  process.exit(2);
}
if (process.platform !== "linux") {
  console.error("The benchmark reads CPU time and memory from /proc. Run it on Linux.");
  process.exit(2);
}
// Exiting runs the handlers that stop the contestants and remove their folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(130));

const rows = [];
let failed = false;
for (const request of asked.length > 0 ? asked : known) {
  const [name, part] = request.split(":");
  try {
    const suite = await import(suiteFile(name));
    if (asked.length === 0 && suite.onlyByName) continue;
    console.error(`Running ${request}`);
    for await (const row of await suite.run(part)) {
      rows.push(row);
      console.error(`  ${row.work}, against ${row.against}: ${describeRatio(row)}`);
    }
  } catch (error) {
    failed = true;
    console.error(`${request} failed:`, error);
  }
}

const machine = `${cpus().length} × ${cpus()[0]?.model}, load average ${loadavg()[0].toFixed(1)}`;
console.log(`\n${formatTable(rows)}\n\nNode ${process.versions.node}, ${machine}`);
process.exit(failed || rows.some(isMissed) ? 1 : 0);
