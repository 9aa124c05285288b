export const sqlite = statements("text");
export const postgres = statements('text collate "C"');

function statements(text: string): string[] {
  return [
    `alter table ledger add reservation_id ${text}`,
    "alter table ledger add reserved_usd double precision",
    "alter table ledger add reserved_until double precision",
    `alter table ledger add ancestor_id ${text}`,
    "create unique index ledger_by_reservation on ledger (reservation_id) where reservation_id is not null",
    "create index ledger_by_expiry on ledger (reserved_until) where reserved_until is not null",
    "create index ledger_by_ancestor on ledger (ancestor_id) where ancestor_id is not null",
    "create index ledger_replies_by_model on ledger (provider_id, model, at) where output_tokens > 0",
  ];
}
