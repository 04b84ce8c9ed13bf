"""Wake-ups between Helix's processes. Losing one only delays things until the next poll.

- `wakeups` sends and receives them, through Unix sockets by default.
- `redis_relay` carries them between hosts.
"""
