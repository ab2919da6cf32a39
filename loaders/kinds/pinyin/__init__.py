"""Pinyin-to-hanzi corpora: two fields of equal length, one position per typed letter."""
