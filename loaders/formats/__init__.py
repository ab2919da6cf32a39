"""Bytes to `Rows` and back, given a dialect. A format guesses nothing, and knows no corpus kind."""
