// Tells the server the reader's time zone, in which it then writes every time (runs/live/zones.py).
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const year = 365 * 24 * 3600;
document.cookie = `helix_zone=${zone}; path=/; max-age=${year}; samesite=lax`;
