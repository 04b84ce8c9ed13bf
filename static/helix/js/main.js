// Every page works without these. They only save it from being loaded again.
import { sendFormsQuietly } from "./forms.js";
import { follow } from "./live.js";

sendFormsQuietly();
document.querySelectorAll("[data-socket]").forEach(follow);
