"""People: their accounts, memberships, invitations and tokens."""
