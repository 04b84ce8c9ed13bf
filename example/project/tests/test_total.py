import unittest

from shop.total import Line, subtotal, total


class TotalTest(unittest.TestCase):
    def test_subtotal_adds_up_the_lines(self):
        self.assertEqual(subtotal([Line("tea", 450, 2), Line("cup", 1200)]), 2100)

    def test_an_empty_order_is_free(self):
        self.assertEqual(total([], tax_rate=0.19), 0)

    def test_total_is_rounded_to_the_nearest_cent(self):
        # 19.99 with 19% tax is 23.7881
        self.assertEqual(total([Line("teapot", 1999)], tax_rate=0.19), 2379)
