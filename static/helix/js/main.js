// Every page works without these. They only make it live, and quicker to use.
import { sendFormsQuietly } from "./forms.js";
import { listenForKeys } from "./keys.js";
import { follow } from "./live.js";
import { offerNotifications } from "./notify.js";

document.documentElement.classList.add("scripted");
sendFormsQuietly();
listenForKeys();
offerNotifications();
document.querySelectorAll("[data-socket]").forEach(follow);
