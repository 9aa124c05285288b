import { type ReactNode, useState } from "react";
import { Button } from "./button.tsx";

const FIRST_ROWS = 100;

/** The rows of a list that has no bound, since drawing thousands takes seconds. A button adds as many again. */
export function FirstRows<Row>({ rows = [], children }: { rows?: Row[]; children(row: Row): ReactNode }): ReactNode {
  const [limit, setLimit] = useState(FIRST_ROWS);
  return (
    <>
      {rows.slice(0, limit).map(children)}
      {rows.length > limit && (
        <div className="p-3">
          <Button size="sm" onClick={() => setLimit(limit * 2)}>
            Show more ({(rows.length - limit).toLocaleString("en-US")} left)
          </Button>
        </div>
      )}
    </>
  );
}
