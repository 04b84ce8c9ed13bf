"""Finding Python plug-ins, and running them in a process that can be stopped.

`api` is what a plug-in is written against. `loading` finds and imports plug-ins, and `catalog`
lists what they offer. `pool` keeps the processes that run them, and `host` is the main module of
each process.
"""
