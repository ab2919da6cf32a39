"""A reviewer's decisions: their file, and the rows and findings that they name."""
