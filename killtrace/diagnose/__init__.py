"""Facts and rules to findings and fixes. Python derives the facts; `rules/verdicts/` draws the conclusions."""
