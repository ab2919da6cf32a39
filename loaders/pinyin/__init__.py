"""Hanzi and their readings: aligning the two, and judging whether a reading is right."""
