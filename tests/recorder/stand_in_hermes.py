"""As much of Hermes as the plugin touches. The end-to-end suite checks it against the real thing."""

import json
import logging
from types import SimpleNamespace

from killtrace import recorder

STALE = "Stream stale for %.0fs (threshold %.0fs) — no chunks received. model=%s context=~%s tokens."
DROP = "Stream %s on attempt %s/%s — retrying. base_url=%s error_type=%s error=%s http_status=%s elapsed=%.2fs"
CHUNK = "receiving stream response"


def log(agent, logger, method, template, *args):
    """A log call from a function that has the agent at hand, as Hermes's have."""
    getattr(logging.getLogger(logger), method)(template, *args)


def open_stream(agent):
    return agent._stream_diag_init()


class StandInHermes:
    def __init__(self, home):
        class Agent:
            model, provider, platform, tools = "acme-large", "custom", "cli", ()

            def _touch_activity(self, note):
                self.note = note

            @staticmethod
            def _stream_diag_init():
                return {"chunks": 0}

        self.home, self.agent_class = home, Agent
        self.hooks, self.config, self.defaults, self.turns = {}, {}, {}, 0

    def modules(self):
        return {
            "hermes_constants": SimpleNamespace(get_hermes_home=lambda: self.home),
            "hermes_cli": SimpleNamespace(__version__="0.19.0"),
            "hermes_cli.config": SimpleNamespace(
                load_config_readonly=lambda: self.config, DEFAULT_CONFIG=self.defaults
            ),
        }

    def load_plugin(self):
        recorder.register(SimpleNamespace(register_hook=self.hooks.__setitem__))

    def start_turn(self, session="s1", hook=None, **attributes):
        self.turns += 1
        agent = self.agent_class()
        vars(agent).update(session_id=session, _current_turn_id=f"turn-{self.turns}", **attributes)
        log(agent, "agent.turn_context", "info", "conversation turn: session=%s", session)
        self.fire("pre_llm_call", agent, **hook or {})
        return agent

    def start_call(self, session="s1", **attributes):
        agent = self.start_turn(session, **attributes)
        self.fire("pre_api_request", agent, api_call_count=1)
        return agent

    def fire(self, hook, agent, **arguments):
        route = {"model": agent.model, "provider": agent.provider, "platform": agent.platform}
        return self.hooks[hook](
            **{"session_id": agent.session_id, "turn_id": agent._current_turn_id, **route, **arguments}
        )

    def text(self):
        return "".join(file.read_text() for file in sorted(self.home.glob("logs/killtrace/*")))

    def events(self, name=None):
        return [event for event in map(json.loads, self.text().splitlines()) if name in (None, event["event"])]

    def names(self):
        return [event["event"] for event in self.events()]
