"""The interface of a sandbox, and its two implementations.

`base` defines the interface, `bubblewrap` and `unconfined` implement it, and `probe` chooses
between them. `process` is a started program, `output` keeps what it prints, and `limits` watches
what it uses. `remount_helper` changes a mount of a sandbox that is running.
"""
