"""The formats of `killtrace check`."""
