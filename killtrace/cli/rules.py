"""`killtrace rules`."""

from __future__ import annotations

from pathlib import Path

import click

from killtrace.cli import GATE_FAILED, options
from killtrace.cli.streams import echo_json

_KINDS = {
    "verdicts": "verdict",
    "facts": "fact",
    "messages": "message",
    "causes": "cause",
    "headers": "header",
    "prefixes": "prefix",
    "floors": "floor",
}


@click.group("rules")
def command() -> None:
    """List, show and test the rules.

    A verdict is a conclusion about a call, a message is what a line of Hermes's means, and a floor is the least
    silence that Hermes allows a model. --rules DIR adds your own, from DIR/verdicts, DIR/messages and DIR/hermes.

    \b
    Examples:
      killtrace rules list
      killtrace rules show stale-during-reasoning
      killtrace rules test --rules my-rules
    """


@command.command("list")
@click.argument("kind", type=click.Choice([*_KINDS, "all"]), required=False, metavar="[KIND]")
@options.rules
@options.output_format("text", "json")
def list_command(kind: str | None, rules: tuple[Path, ...], output_format: str) -> None:
    """List the rules in force.

    KIND is verdicts, facts, messages, causes, headers, prefixes, floors or all. By default, the verdicts and every
    rule of your own.

    \b
    Examples:
      killtrace rules list
      killtrace rules list facts           what a condition can name
      killtrace rules list --rules my-rules
    """
    from killtrace.api.rules import RuleList, list_rules
    from killtrace.report.console import console
    from killtrace.report.rules import print_list

    listed = [
        rule
        for rule in list_rules(rules=rules)
        if kind == "all" or rule.kind == _KINDS[kind or "verdicts"] or (kind is None and rule.origin != "built-in")
    ]
    if output_format == "json":
        echo_json(RuleList(rules=listed))
    else:
        print_list(console(), listed, with_pointers=kind is None)


@command.command("show")
@click.argument("rule_id", metavar="ID")
@options.rules
@options.output_format("text", "json")
def show_command(rule_id: str, rules: tuple[Path, ...], output_format: str) -> None:
    """Explain one rule: its meaning, cause, condition and fix.

    ID is that of a verdict, message, cause, header or prefix, a model with a floor, or a fact.

    \b
    Examples:
      killtrace rules show silent-hang
      killtrace rules show stream-stale.kill
    """
    from killtrace.api.rules import RuleList, show_rule
    from killtrace.report.console import console
    from killtrace.report.rules import print_rules

    found = show_rule(rule_id, rules=rules)
    if output_format == "json":
        echo_json(RuleList(rules=found))
    else:
        print_rules(console(), found)


@command.command("test")
@options.rules
@options.output_format("text", "json")
@click.pass_context
def test_command(ctx: click.Context, /, rules: tuple[Path, ...], output_format: str) -> None:
    """Run each rule's own examples.

    Exits 1 if one fails, and 2 if a rule of yours cannot be loaded. The built-in rules are always tested too, since
    one of yours can change what they give.

    \b
    Example:
      killtrace rules test --rules my-rules
    """
    from killtrace.api.rules import verify_rules
    from killtrace.report.console import console
    from killtrace.report.rules import print_results

    results = verify_rules(rules=rules)
    if output_format == "json":
        echo_json(results)
    else:
        print_results(console(), results)
    if not results.passed:
        ctx.exit(GATE_FAILED)
