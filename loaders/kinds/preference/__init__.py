"""Preference data: a chosen and a rejected answer, or one answer that is marked good or bad."""
