"""Tables of text, token ids or lengths, in any format that has columns, and speech transcripts."""
