import { createContext } from "react";

/** The session whose transcript is being shown. `detached`: the part shown stops short of its end. */
export const Scope = createContext({ sessionId: "", cwd: "", detached: false });
