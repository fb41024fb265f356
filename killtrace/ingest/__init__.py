"""Files to one table of events, each with its file and line. A module per source."""
