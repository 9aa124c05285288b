type Query = <Row>(statement: TemplateStringsArray, ...values: unknown[]) => Promise<Row[]>;

const INLINE_BYTES = 32 * 1024;
const PART_BYTES = 768 * 1024;

export const sqlite = tables("text", "blob");
export const postgres = tables('text collate "C"', "bytea");

function tables(text: string, bytes: string): string[] {
  return [
    `create table files (
      session_id ${text} not null references sessions (session_id) on delete cascade, file_id ${text} not null,
      content_id ${text} not null, digest ${text} not null, size double precision not null,
      constraint files_key primary key (session_id, file_id))`,
    "create index files_by_content on files (content_id)",
    `create table file_parts (
      content_id ${text} not null, part integer not null, at double precision not null, bytes ${bytes} not null,
      constraint file_parts_key primary key (content_id, part))`,
    `alter table file_changes add cwd ${text}`,
  ];
}

/** Older events hold as they are. Exports get a new version, since an older Roundhouse would drop their files. */
export function upgradeEvent(event: Record<string, unknown>): Record<string, unknown> {
  return event;
}

export async function moveRows(query: Query): Promise<void> {
  await moveMedia(query);
  await noteFolders(query);
}

/** Attachments, and the images in tools' results. */
async function moveMedia(query: Query): Promise<void> {
  const written = new Set<string>();
  const large = await query<{ session_id: string; seq: number }>`
    select session_id, seq from events where octet_length(body) > ${INLINE_BYTES}
    and (type = 'user_message' or (type = 'tool_result' and body like '%"type":"image"%'))`;
  for (const { session_id: session, seq } of large) {
    const [row] = await query<{ body: string }>`select body from events where session_id = ${session} and seq = ${seq}`;
    const event = JSON.parse(row?.body ?? "");
    const media = event.attachments ?? event.content;
    for (const [index, { data = "", ...about }] of media.entries()) {
      const bytes = Buffer.from(data, "base64");
      if (bytes.length <= INLINE_BYTES) continue;
      const digest = Buffer.from(await crypto.subtle.digest("SHA-256", bytes)).toString("hex");
      for (let part = 0; !written.has(digest) && part * PART_BYTES < bytes.length; part++) {
        const slice = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
        await query`insert into file_parts values (${digest}, ${part}, ${Date.now()}, ${slice})`;
      }
      written.add(digest);
      await query`insert into files values (${session}, ${digest}, ${digest}, ${digest}, ${bytes.length})
        on conflict do nothing`;
      media[index] = { ...about, fileId: digest, size: bytes.length };
    }
    await query`update events set body = ${JSON.stringify(event)} where session_id = ${session} and seq = ${seq}`;
  }
}

/** A change was made in the folder that its session had when the turn started. */
async function noteFolders(query: Query): Promise<void> {
  const settings = await query<{ session_id: string; seq: number; body: string }>`
    select session_id, seq, body from events
    where type in ('session_created', 'session_updated') and session_id in (select session_id from file_changes)
    order by session_id, seq`;
  for (const { session_id: session, seq, body } of settings) {
    const event = JSON.parse(body);
    const { cwd } = event.changes ?? event;
    if (cwd === undefined) continue;
    await query`update file_changes set cwd = ${cwd} where session_id = ${session}
      and turn_id in (select turn_id from turns where session_id = ${session} and start_seq > ${seq})`;
  }
}
