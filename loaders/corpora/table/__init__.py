"""Tables of text, token ids or lengths: JSON Lines, CSV, TSV, Parquet and speech manifests."""
