"""A clean copy of a reviewed dataset."""
