export const sqlite = statements("text");
export const postgres = statements('text collate "C"');

function statements(text: string): string[] {
  return [
    `alter table sessions add hidden ${text}`,
    "alter table sessions add hidden_until double precision",
    "create index sessions_hidden on sessions (hidden_until) where hidden_until is not null",
    `alter table transcripts add edition ${text}`,
  ];
}
