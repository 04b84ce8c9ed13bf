"""Serving previews, each on a host name of its own.

`router` takes their requests before Django sees them. `visit` says who is asking, `tickets` and
`opening` carry a login over from Helix's host, and `requests` and `sockets` pass the traffic on,
with the headers that `headers` lets through.
"""
