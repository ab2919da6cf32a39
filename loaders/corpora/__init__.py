"""One folder per corpus kind. Each finds, reads, checks and prepares its own files."""
