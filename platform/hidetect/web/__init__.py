"""The HTTP interface: schemas, limits and the page."""
