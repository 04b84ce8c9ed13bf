import csv
from itertools import zip_longest


def rows(name):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


for found, expected in zip_longest(rows("clean.csv"), rows("expected.csv")):
    assert found == expected, f"found {found}, expected {expected}"
