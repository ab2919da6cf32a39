"""Questions over a knowledge base, as in MetaQA."""
