"""From lengths to plans, and from plans to padded batches. Knows no corpus kind."""
