/** Changes with what pgtopic/remote and the router exchange in hints. The client states it in its Accept header. */
export const REMOTE_PROTOCOL = "3";
