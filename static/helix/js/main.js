// Every page works without these. They only make it live, and quicker to use.
import { improveAttaching } from "./attach.js";
import { numberLines } from "./editor.js";
import { improveForms } from "./forms.js";
import { listenForKeys } from "./keys.js";
import { follow } from "./live.js";
import { offerNotifications } from "./notify.js";
import { improveReview } from "./review.js";
import { improveThread } from "./thread.js";
import { improveViewers } from "./viewer.js";

document.documentElement.classList.add("scripted");
improveForms();
improveAttaching();
document.querySelectorAll("[data-editor]").forEach(numberLines);
improveViewers();
improveReview();
improveThread();
listenForKeys();
offerNotifications();
document.querySelectorAll("[data-socket]").forEach(follow);
