"""Input that the classifier cannot read within its time limit."""

JOINS = "SELECT * FROM t0 " + " ".join(f"JOIN t{number}" for number in range(1, 29)) + " WHERE a"
