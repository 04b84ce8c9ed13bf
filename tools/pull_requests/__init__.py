"""Making a pull request of a reviewed draft.

Git runs here on the host, with a code host's token. So it runs only in the `outgoing` repository,
which Helix makes for the purpose. That gets the draft's verified objects, and nothing else of it.

- `preparing` works out the push and checks it, and changes nothing on the code host.
- `contents` looks into what would be pushed: for secrets, and for the files of Git LFS.
- `publishing` pushes, and opens or updates the request. It looks before each step, so it can be
  run again after a crash.
- `description` writes the request's text, and `titles` its title and the commit's subject.
- `carrying` gives a conversation's next draft the changes of its request.
"""
