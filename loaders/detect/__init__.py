"""Every guess about how data is written, from one sample of each file. `resolving` makes a spec of them."""
