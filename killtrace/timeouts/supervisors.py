"""The limits on a whole run. With no platform given, each has the value that it would have on its own."""

from __future__ import annotations

from killtrace.timeouts.call import Call
from killtrace.timeouts.ladder import Ladder, figure
from killtrace.timeouts.reader import SHELL

CRON_TIMEOUT = "HERMES_CRON_TIMEOUT"
GATEWAY_TIMEOUT = "HERMES_AGENT_TIMEOUT"
GATEWAY_TIMEOUT_KEY = "agent.gateway_timeout"
SUBAGENT_TIMEOUT_KEY = "delegation.child_timeout_seconds"
LIVENESS_KEY = "agent.turn_liveness.timeout_s"


def cron_inactivity(call: Call, ladder: Ladder) -> None:
    if call.request.platform not in (None, "cron"):
        ladder.off("only on cron runs")
    else:
        ladder.default(call.rules.cron_inactivity_s)
        ladder.take(CRON_TIMEOUT)
        ladder.off_unless_positive()


def gateway_inactivity(call: Call, ladder: Ladder) -> None:
    platform = call.request.platform
    if platform == "cron" or (platform and not call.request.in_gateway):
        ladder.off("only on gateway turns")
        return
    ladder.default(call.rules.gateway_inactivity_s)
    # The gateway copies the key over the variable when it starts, but loads .env again for each turn.
    from_file = any(GATEWAY_TIMEOUT in env.values for env in call.reader.envs if env.file != SHELL)
    for name in (GATEWAY_TIMEOUT_KEY, GATEWAY_TIMEOUT) if from_file else (GATEWAY_TIMEOUT, GATEWAY_TIMEOUT_KEY):
        ladder.take(name)
    ladder.off_unless_positive()


def subagent_timeout(call: Call, ladder: Ladder) -> None:
    rules = call.rules
    if call.request.platform not in (None, "subagent"):
        ladder.off("only on subagents")
        return
    if rules.subagent_s:
        ladder.default(rules.subagent_s)
    else:
        ladder.off("no limit by default")
    configured = ladder.take(SUBAGENT_TIMEOUT_KEY) or ladder.take("DELEGATION_CHILD_TIMEOUT_SECONDS")
    # Zero came to mean "off" in the release that made "off" the default.
    if not rules.subagent_s and ladder.off_unless_positive():
        configured = False
    ladder.raise_to(rules.subagent_least_s, "at least")
    if rules.subagent_stall_s and rules.subagent_tool_stall_s:
        if not configured:
            ladder.set(rules.subagent_stall_s, f"stall monitor ({figure(rules.subagent_tool_stall_s)} in a tool):")
        elif ladder.value > rules.subagent_tool_stall_s:
            ladder.set(rules.subagent_tool_stall_s, "stall monitor, in a tool:")


def turn_liveness(call: Call, ladder: Ladder) -> None:
    if call.rules.turn_liveness_s is None:
        ladder.off(f"not in {call.release}")
    else:
        ladder.default(call.rules.turn_liveness_s)
        ladder.take(LIVENESS_KEY)
        ladder.off_unless_positive()


def ending_a_wait(call: Call) -> list[str]:
    """The supervisors that can end a call that is merely slow. A heartbeat keeps the others quiet."""
    if call.request.platform == "cron" and call.unwatched:
        return ["cron-inactivity"]
    return ["subagent-timeout"] if call.request.platform == "subagent" and call.rules.subagent_counts_total else []
