"""Small helpers that every other folder may use.

- `errors` and `risk` define a call's errors and its risk classes.
- `text` and `encoding` handle text, `tree` walks folders, and `blobs` stores contents by hash.
- `syncing` writes files durably, and `claims` knows which blobs only proposals have asked for.
- `signatures`, `validation` and `json_schema` describe and check arguments.
- `allowance` and `isolation` limit costly work.
- `hosts` finds and matches host names.
"""
