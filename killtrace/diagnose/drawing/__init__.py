"""The runs of a study as waterfalls and charts, before any format."""
