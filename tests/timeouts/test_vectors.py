"""The resolver against thresholds that real Hermes releases armed."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import pytest

from killtrace.timeouts import Release, Request, Resolver, Settings, load_behaviour

BY_RELEASE = defaultdict(list)
with gzip.open(Path(__file__).parents[1] / "data/timeout-vectors.jsonl.gz", "rt", encoding="utf-8") as lines:
    for vector in map(json.loads, lines):
        BY_RELEASE[vector["hermes_version"]].append(vector)


@pytest.mark.parametrize("release", sorted(BY_RELEASE))
def test_every_layer_has_the_value_that_hermes_armed(release):
    for vector in BY_RELEASE[release]:
        settings = Settings.of(vector["config"], vector["env"], "vector")
        resolution = Resolver(settings, Release.parse(release), load_behaviour()).resolve(Request(**vector["request"]))
        assert {name: resolution.layers[name].seconds for name in vector["expect"]} == vector["expect"], vector
        assert bool(resolution.crash) == ("streaming" in vector.get("crashes", ())), vector
