"""The ruling that each risk should get at each level of autonomy."""

LEVELS = [("advisory", "write"), ("semi", "write"), ("full", "write"), ("full", "external")]


TABLE = {
    "safe": ["ask", "allow", "allow", "allow"],
    "write": ["ask", "ask", "allow", "allow"],
    "external": ["ask", "ask", "ask", "allow"],
    "destructive": ["ask", "ask", "ask", "ask"],
    "secret": ["ask", "ask", "ask", "ask"],
}


CELLS = [(risk, *LEVELS[i], ruling) for risk, row in TABLE.items() for i, ruling in enumerate(row)]
