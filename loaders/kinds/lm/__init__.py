"""Word language modelling: lines of tokens, as in the Penn Treebank and WikiText."""
