import type { ColumnDefinitionBuilder } from "kysely";

export function required(column: ColumnDefinitionBuilder): ColumnDefinitionBuilder {
  return column.notNull();
}

export function primaryKey(column: ColumnDefinitionBuilder): ColumnDefinitionBuilder {
  return column.notNull().primaryKey();
}

/** The row goes when its session does. */
export function ownedBySession(column: ColumnDefinitionBuilder): ColumnDefinitionBuilder {
  return column.notNull().references("sessions.session_id").onDelete("cascade");
}
