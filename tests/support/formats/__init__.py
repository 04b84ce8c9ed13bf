"""The providers' wire formats, for the scripted model. Each is a module with the same functions.

`said(body)` lists a request's contents, `check(body, signed)` returns why the provider's
documentation says that it refuses the request, and `stream(reply, usage)` gives a reply's events.
`signed` is the set of signatures of reasoning that this model has handed out.
"""
