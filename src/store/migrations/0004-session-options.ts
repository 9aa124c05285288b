export const sqlite = ["alter table sessions add options text"];
export const postgres = ['alter table sessions add options text collate "C"'];
