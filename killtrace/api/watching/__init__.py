"""A home that is being written, studied again whenever it may have changed."""
