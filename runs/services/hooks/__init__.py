"""Webhooks from senders such as GitHub and Alertmanager.

`receiving` takes a delivery in, and `judging` says what becomes of it, with `repeats` and
`origins`. `log` keeps the record, and `retrying` tries one of its entries again.
"""
