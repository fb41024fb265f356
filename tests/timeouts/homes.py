"""Builds resolvers from the text of a config and a .env."""

from killtrace.timeouts import Release, Resolver, Settings, load_behaviour
from killtrace.timeouts.documents import parse_config, parse_env

OPENROUTER = "model:\n  default: meta-llama/llama-4\n  provider: openrouter\n"
CODEX = "model: {default: gpt-5.5, provider: openai-codex}\n"
LOCAL = "model: {default: llama3, provider: custom, base_url: 'http://localhost:11434/v1'}\n"


def resolver(config="", env="", release="0.22.2", shell=None):
    settings = Settings(parse_config(config, "config.yaml"), parse_env(env, ".env"), shell=shell or {})
    return Resolver(settings, Release.parse(release), load_behaviour())


def on(model, provider="openrouter"):
    return f"model: {{default: '{model}', provider: '{provider}'}}\n"
