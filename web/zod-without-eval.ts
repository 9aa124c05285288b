import { z } from "zod";

// Zod would try `new Function` when the first schema is made, which the content security policy forbids.
z.config({ jitless: true });
