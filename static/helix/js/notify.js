// The count of cards in the tab's title, and a notification of a new one when nobody is looking.

let known = null;

export function offerNotifications() {
  const button = document.getElementById("notify");
  if (!button || window.Notification?.permission !== "default") return;
  button.hidden = false;
  button.onclick = async () => (button.hidden = (await Notification.requestPermission()) !== "default");
}

export function announce(count, cards) {
  document.title = (count ? `(${count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  // Ids sort by time, so an older card that moves up into the list is not news.
  const fresh = cards.filter((card) => known !== null && card.id > known);
  known = [known ?? "", ...cards.map((card) => card.id)].sort().at(-1);
  if (document.hasFocus() || window.Notification?.permission !== "granted") return;
  for (const { id, title, body, url } of fresh) {
    // With the tag, several tabs show one notification between them.
    new Notification(title, { body, tag: id }).onclick = () => {
      window.focus();
      location.assign(url);
    };
  }
}
