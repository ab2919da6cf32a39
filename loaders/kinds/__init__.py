"""One folder per corpus kind. Each finds its files, says which columns become which fields, and checks."""
