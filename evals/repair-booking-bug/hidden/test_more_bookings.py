import itertools
import unittest

from bookings import free_slots, merge


def spans(minutes):
    starts = sorted(minute for minute in minutes if minute - 1 not in minutes)
    ends = sorted(minute + 1 for minute in minutes if minute + 1 not in minutes)
    return list(zip(starts, ends, strict=True))


class EveryShortDayTest(unittest.TestCase):
    def test_against_a_minute_by_minute_calendar(self):
        for size in range(4):
            for day in itertools.product(itertools.combinations(range(7), 2), repeat=size):
                busy = {minute for span in day for minute in range(*span)}
                given = list(day)
                self.assertEqual(merge(given), spans(busy), day)
                self.assertEqual(free_slots(given, 0, 6), spans(set(range(6)) - busy), day)
                self.assertEqual(given, list(day))
