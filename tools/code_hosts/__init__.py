"""Talking to GitHub, GitLab and Gitea, through a connection of `tools.secrets.code_hosts`.

- `api` is what Helix asks of any code host. `github`, `gitlab` and `gitea` each answer it, and
  `registry` picks among them.
- `http` sends their requests, and turns failures into sentences.
- `remote` finds the code host of a workspace's repository.
"""
