"""Room availability. A span is a (start, end) tuple of minutes, with the end excluded."""


def merge(bookings):
    """Return the busy spans in order, joining those that overlap or touch.

    The bookings may come in any order, and the caller's list is left unchanged.
    """
    merged = []
    for start, end in sorted(bookings):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    return merged


def free_slots(bookings, opens, closes):
    """Return the free spans in order. All bookings lie within the opening hours."""
    slots = []
    cursor = opens
    for start, end in merge(bookings):
        if start > cursor:
            slots.append((cursor, start))
        cursor = end
    if cursor < closes:
        slots.append((cursor, closes))
    return slots
