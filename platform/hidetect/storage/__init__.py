"""Files and object stores: shard plans, streaming readers and atomic writes."""
