"""Files in and out: text lines, TFRecords, the cache, and the tasks that work on them."""
