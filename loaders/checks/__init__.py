"""Checks that serve every corpus kind, and the verdict."""
