"""Translation pairs: parallel text, tab-separated pairs, id shards and tensor2tensor shards."""
