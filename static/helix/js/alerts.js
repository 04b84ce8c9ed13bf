// Keeps the alerts live on the pages that have no frame: the audit and the API's documentation.
import { follow } from "./live.js";

document.querySelectorAll("[data-socket]").forEach(follow);
