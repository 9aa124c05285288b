export const sqlite = [
  ...tables("text", "integer primary key", "text"),
  `create virtual table search_index using fts5(
    terms, content = search_entries, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0)`,
  "insert into search_index (search_index, rank) values ('secure-delete', 1)",
  "create virtual table search_terms using fts5vocab(search_index, instance)",
  `create trigger search_entry_added after insert on search_entries begin
    insert into search_index (rowid, terms) values (new.id, new.terms); end`,
  `create trigger search_entry_removed after delete on search_entries begin
    insert into search_index (search_index, rowid, terms) values ('delete', old.id, old.terms); end`,
];

export const postgres = [
  ...tables('text collate "C"', "bigint generated always as identity primary key", "tsvector"),
  "alter table changes add xid xid8 default pg_current_xact_id() not null",
  "create index changes_by_transaction on changes (xid)",
  "create index search_index on search_entries using gin (terms)",
];

/** `text` sorts by its bytes, and `serial` is a key that the database assigns in rising order. */
function tables(text: string, serial: string, terms: string): string[] {
  const session = "references sessions (session_id)";
  const owner = `session_id ${text} not null ${session} on delete cascade`;
  return `
create table schema_version (version integer not null);
insert into schema_version values (0);
create table changes (id ${serial}, origin text not null, at double precision not null, change text not null);

create table sessions (
  session_id ${text} not null primary key, engine ${text} not null, parent_id ${text}, cwd ${text} not null,
  model ${text} not null, use_extended_context integer not null, effort ${text}, permission_mode ${text} not null,
  title ${text}, archived integer not null, allowed_servers ${text}, conversation_id ${text},
  created_at double precision not null, updated_at double precision not null, last_seq integer not null,
  lease_owner ${text}, lease_fence integer not null, lease_expires_at double precision);
create index sessions_by_recency on sessions (updated_at, session_id);
create index sessions_by_folder on sessions (cwd, updated_at, session_id);
create index sessions_by_parent on sessions (parent_id) where parent_id is not null;
create index leases_by_expiry on sessions (lease_expires_at) where lease_expires_at is not null;
create index leases_by_owner on sessions (lease_owner) where lease_expires_at is not null;

create table events (
  ${owner}, seq integer not null, at double precision not null, type ${text} not null, body ${text} not null,
  constraint events_key primary key (session_id, seq));
create table search_entries (
  id ${serial}, ${owner}, seq integer not null, at double precision not null, terms ${terms} not null);
create index search_entries_by_session on search_entries (session_id);

create table turns (
  id ${serial}, ${owner}, turn_id ${text} not null, cause ${text} not null, seq integer not null,
  state ${text} not null, outcome ${text}, start_seq integer, changes ${text}, checkpoint ${text},
  stop_requested integer default 0 not null, constraint turns_key unique (session_id, turn_id));
create index turns_in_order on turns (session_id, seq);
create index turns_open on turns (session_id, seq) where state <> 'done';

create table dialogs (
  id ${serial}, request_id ${text} not null unique, ${owner}, spent integer not null,
  deadline double precision not null, resolution ${text}, dialog ${text} not null);
create index dialogs_by_session on dialogs (session_id);
create index dialogs_unspent on dialogs (session_id) where spent = 0;

create table transcripts (
  thread ${text} not null primary key, scope ${text} not null, conversation_id ${text} not null,
  subpath ${text} not null, updated_at double precision not null);
create index transcripts_by_scope on transcripts (scope, conversation_id);
create table transcript_entries (
  id ${serial}, thread ${text} not null references transcripts (thread) on delete cascade, uuid ${text},
  entry ${text} not null, constraint transcript_entries_once unique (thread, uuid));
create index transcript_entries_in_order on transcript_entries (thread, id);

create table rules (
  id ${serial}, rule_id ${text} not null unique, cwd ${text} not null, tool_name ${text} not null, subject ${text},
  created_at double precision not null);
create index rules_by_folder on rules (cwd);
create table trust (folder ${text} not null primary key, trusted integer not null);
create table key_states (fingerprint ${text} not null primary key, state ${text} not null);
create table quotas (
  provider_id ${text} not null primary key, windows ${text} not null, updated_at double precision not null);

create table ledger (
  id ${serial}, at double precision not null, session_id ${text}, provider_id ${text} not null, model ${text} not null,
  key_label ${text}, input_tokens double precision not null, output_tokens double precision not null,
  cache_read_tokens double precision not null, cache_write_tokens double precision not null,
  cost_usd double precision, details ${text} not null);
create index ledger_by_time on ledger (at);
create index ledger_by_session on ledger (session_id, at);
create table spending (
  since double precision not null, part integer not null, cost_usd double precision not null,
  constraint spending_key primary key (since, part));
create table request_bodies (
  id ${serial}, bodies_id ${text} not null unique, ${owner}, request ${text} not null, reply ${text} not null);

create table media_jobs (
  ${owner}, job_id ${text} not null, at double precision not null, job ${text} not null,
  constraint media_jobs_key primary key (session_id, job_id));
create table file_changes (
  ${owner}, turn_id ${text} not null, path ${text} not null, earlier ${text}, later_digest ${text} not null,
  constraint file_changes_key primary key (session_id, turn_id, path));

create table roles (session_id ${text} not null primary key ${session} on delete cascade, role ${text} not null);
create table current_conversation (only_row integer not null primary key, ${owner});
create table last_assistant_model (only_row integer not null primary key, model ${text} not null);
create table errands (id ${serial}, message_id ${text} not null unique, errand ${text} not null);
create table receipts (receipt_id ${text} not null primary key, at double precision not null);
create index receipts_by_age on receipts (at);
create table tasks (
  id ${serial}, task_id ${text} not null unique, definition ${text} not null, paused integer not null,
  next_run_at double precision, last_run_at double precision, session_id ${text} ${session} on delete set null);
create table notifications (
  id ${serial}, at double precision not null, session_id ${text} ${session} on delete cascade, text ${text} not null,
  is_read integer not null);

create table channel_leases (
  name ${text} not null primary key, owner ${text} not null, expires_at double precision not null,
  state ${text} not null);
create table pairing_codes (
  channel ${text} not null primary key, code_hash ${text} not null, expires_at double precision not null);
create table paired_users (
  channel ${text} not null, user_id ${text} not null, name ${text} not null, paired_at double precision not null,
  constraint paired_users_key primary key (channel, user_id));
create table outbox (
  id ${serial}, message_key ${text} not null unique, channel ${text} not null, user_id ${text} not null,
  message ${text} not null,
  constraint outbox_user foreign key (channel, user_id) references paired_users (channel, user_id) on delete cascade)
`.split(";");
}
