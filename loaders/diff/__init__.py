"""What changed between two deliveries of a corpus: rows, lengths, vocabulary, findings and decisions."""
