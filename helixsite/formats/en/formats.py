"""Like the `when` filter of the pages: in the reader's zone, and with its name."""

DATETIME_FORMAT = "j M Y, H:i:s T"
