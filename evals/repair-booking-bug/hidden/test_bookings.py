import unittest

from bookings import free_slots, merge


class BookingsTest(unittest.TestCase):
    def test_overlapping_bookings(self):
        self.assertEqual(merge([(570, 630), (540, 600)]), [(540, 630)])

    def test_back_to_back_bookings(self):
        self.assertEqual(merge([(540, 600), (600, 660)]), [(540, 660)])

    def test_short_call_during_a_workshop(self):
        self.assertEqual(free_slots([(540, 720), (600, 615)], 540, 1020), [(720, 1020)])
