"""Language modelling: lines of text, as in WikiText, or a table's documents, as in C4."""
