"""The gateway: a sandbox's only way out, under `listed`.

- `namespaces` makes private networks, and sockets inside them, with `namespace_helper`.
- `permits` decides where a program may connect, and records where it tried to.
- `gateway` listens inside a private network: with `proxy` for programs that use one, and with
  `names` for those that do not. `outside` then connects, and `relay` passes the bytes on.
- `socket_table` tells which process has which socket.
"""
