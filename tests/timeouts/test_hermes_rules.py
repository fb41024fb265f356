import shutil

import pytest
from homes import on

import killtrace
from killtrace.errors import InputError
from killtrace.rulefiles import BUILT_IN
from killtrace.timeouts import load_behaviour


def with_rules(tmp_path, text, **options):
    (tmp_path / "hermes").mkdir()
    (tmp_path / "hermes/next.yaml").write_text(text)
    (tmp_path / "config.yaml").write_text(on("acme/thinker-2"))
    return killtrace.explain(tmp_path, rules=[tmp_path], **options)


def test_the_built_in_rules_are_valid_as_they_stand(tmp_path):
    """They are loaded on trust, so validation must neither refuse nor convert a value."""
    shutil.copytree(BUILT_IN / "hermes", tmp_path / "hermes")
    trusted, validated = load_behaviour(), load_behaviour((tmp_path,))
    assert {release: dict(rules) for release, rules in trusted.by_release.items()} == {
        release: dict(rules) for release, rules in validated.by_release.items()
    }
    for section in ("providers", "settings"):
        assert [dict(one) for one in getattr(trusted.data, section).values()] == [
            dict(one) for one in getattr(validated.data, section).values()
        ]


def test_a_user_can_add_a_release_and_a_floor(tmp_path):
    text = "releases: {0.23.0: {socket_read_s: 500}}\nfloors: {0.23.0: {thinker: 450}}"
    explanation = with_rules(tmp_path, text, hermes_version="0.23.0")
    assert [explanation.layers[name].seconds for name in ("stream-stale", "socket-read")] == [450, 500]
    assert explanation.notes == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("releases:\n  0.23.0:\n    stream_stale: 1", "next.yaml:3: .*did you mean stream_stale_s"),
        ("releases:\n  0.23.0:\n    local_hosts: '('", "next.yaml:3: .*not a regular expression"),
        ("floors:\n  latest: {a: 1}", "next.yaml:2: .*not a Hermes release"),
    ],
)
def test_a_slip_in_a_rule_is_named_with_its_line(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        with_rules(tmp_path, text)
