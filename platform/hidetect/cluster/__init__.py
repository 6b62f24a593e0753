"""The only package that imports Ray and DeepSpeed."""

import fsspec.config

# Drivers and workers all import this package. Each writes to buckets that the others read, so a
# listing that one of them remembered would hide the others' files.
fsspec.config.conf.setdefault("s3", {})["use_listings_cache"] = False
