// Writes the modules that the source imports and that are not committed.

import "./bundle-sql.mjs";
import "./bundle-dashboard.mjs";
