"""The model relay, through which a hosted agent asks its model without holding the model's key.

`server.py` follows a request from the agent to the provider and back.
"""
