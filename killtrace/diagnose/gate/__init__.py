"""The CI gate: a policy and a baseline, applied to the findings of each input."""
