import { defineMessage, defineTopic } from "pgtopic";
import * as v from "valibot";

export const Created = defineMessage({ name: "Created", version: 1, schema: v.object({ title: v.string() }) });
export const Edited = defineMessage({ name: "Edited", version: 1, schema: v.object({ text: v.string() }) });
export const EditedV2 = defineMessage({ name: "Edited", version: 2, schema: v.object({ lines: v.array(v.string()) }) });
export const Docs = defineTopic("docs", { types: [Created, Edited, EditedV2], retention: "30d" });

export const Note = defineMessage({ name: "Note", version: 1, schema: v.string() });
export const Mail = defineTopic("mail", { types: [Note] });

export const Added = defineMessage({ name: "Added", version: 1, schema: v.number() });
export const Removed = defineMessage({ name: "Removed", version: 1, schema: v.pipe(v.string(), v.transform(Number)) });
export const Carts = defineTopic("carts", { types: [Added, Removed], indexKeys: true, partitionSize: 100 });
export const adds = (...payloads: number[]) => payloads.map((payload) => ({ type: Added, payload }));
