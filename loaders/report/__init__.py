"""A check's result for use outside the app: JSON, CSV and one HTML file."""
