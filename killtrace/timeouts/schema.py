"""The format of the files in `rules/hermes/`."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from killtrace.model import Model


def _compiling(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return pattern


Pattern = Annotated[str, AfterValidator(_compiling)]
Tiers = dict[int, float]
"""More than this many tokens of context: at least this many seconds."""


class Rules(Model):
    """How one release resolves its timeouts. Times are seconds; null means that the release lacks the feature."""

    # What the release writes to config.yaml and state.db.
    config_version: int
    schema_version: int

    rejects_duplicate_keys: bool
    wide_yaml_scalars: bool  # `y` and `n` are booleans, and `1e3` is a number
    env_prefix_references: bool  # `${env:NAME}` works beside `${NAME}`
    managed_files: bool  # an administrator's config.yaml and .env outrank the home's
    keeps_good_backup: bool  # the last config that loaded stands in for one that does not
    crashing_variables: list[str]  # a malformed value fails the call instead of giving the default

    local_suffixes: list[str]
    local_hosts: Pattern
    custom_aliases: list[str]  # provider names that run as `custom`
    delegation_keeps_name: bool  # a subagent on a named endpoint runs under that name, not as `custom`
    custom_responses_needs_url: bool  # `provider: custom` drops `api_mode: codex_responses` unless the URL implies it
    cron_model_keys: bool  # `cron.model` and `cron.model_provider` are read
    nvidia_adds_prefix: bool
    deepseek_names: dict[Pattern, str]  # pattern: replacement, first match

    inline: dict[str, list[str]]  # platform: the API modes that run on the conversation's own thread
    inline_streams: bool
    inline_watched: bool  # the inline path has a stale detector and a heartbeat
    floor_separators: str  # what may follow a floor's name

    stream_stale_s: float
    stream_tiers: Tiers
    stream_reads_key: bool  # `stale_timeout_seconds` applies to streams
    stream_key_is_final: bool  # and no tier or floor raises it
    stream_budget_cap: bool
    bedrock_stream_stale: bool
    local_stream_stale_s: float | None

    nonstream_stale_s: float
    nonstream_tiers: Tiers
    responses_context_counted: bool
    responses_floor_tiers: Tiers
    responses_hard_cap_s: float | None
    responses_hosted: Literal["codex", "remote"]  # which endpoints get that floor and cap
    effort_floors: dict[str, float]  # on Responses calls
    long_decode_models: list[str]  # on Gemini's native API
    long_decode_factors: dict[str, float]  # by effort
    budget_cap_share: float  # of what is left of the run budget
    budget_cap_least_s: float

    request_timeout_s: float
    anthropic_timeout_s: float
    responses_sdk_timeout_s: float | None  # where Hermes passes no timeout of its own
    responses_reads_variable: bool
    socket_read_s: float
    socket_read_follows_stale: bool
    connect_s: dict[str, float]
    connect_key_cap_s: float | None  # a configured request timeout, up to this, is the connect timeout too

    first_event_s: float | None
    first_event_large_tokens: int
    first_event_large_disarms: bool  # otherwise a large request raises the limit
    first_event_ceiling_s: float
    first_event_local_allowance: bool
    event_idle_s: float
    event_idle_tiers: Tiers
    first_progress_s: float | None
    first_progress_above_tokens: int

    breaker: int | None
    stream_retries: int
    calls_per_step: int
    pinned_routes_fall_back: bool  # a job or subagent with a model of its own still takes `fallback_providers`
    calls_before_fallback: int | None  # timed-out calls after which a fallback is tried early
    backoff_s: list[float]  # the last one repeats
    no_client_rebuild: list[str]
    recovery_cycles: int
    recovery_waits_s: list[float]

    cron_inactivity_s: float
    gateway_inactivity_s: float
    subagent_s: float  # 0 is off
    subagent_least_s: float
    subagent_counts_total: bool  # total time, not inactivity
    subagent_stall_s: float | None
    subagent_tool_stall_s: float | None
    turn_liveness_s: float | None


class Provider(Model):
    base_url: str | None = None
    base_url_variable: str | None = None
    api_mode: str | None = None
    model_api_modes: dict[Pattern, str] = Field(default={})  # by a pattern for the start of the name
    aliases: list[str] = Field(default=[])
    # The steps from a configured model name to the runtime one.
    renames: list[Literal["own-prefix", "any-prefix", "dashes", "lower", "deepseek", "nvidia"]] = Field(default=[])
    sends_dots: bool = False  # a Claude name keeps its dots on the Anthropic wire
    streams: bool = True


class SettingRule(Model):
    type: Literal["number", "positive", "unquoted", "integer", "text"] = "number"
    layer: str | None = None
    only: str | None = None  # the calls that it reaches
    since: str | None = None
    until: str | None = None


class HermesFile(Model):
    """Any file may hold any section; a later file adds to the earlier ones and overrides them."""

    releases: dict[str, dict[str, Any]] = Field(default={})
    floors: dict[str, dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]]] = Field(default={})
    reasoning_models: list[Pattern] = Field(default=[])
    hybrid_models: list[Pattern] = Field(default=[])
    providers: dict[str, Provider] = Field(default={})
    url_api_modes: dict[Pattern, str] = Field(default={})
    api_mode_aliases: dict[str, str] = Field(default={})
    settings: dict[str, SettingRule] = Field(default={})
    misspellings: dict[str, str] = Field(default={})
    unrelated: list[str] = Field(default=[])

    @classmethod
    def trusted(cls, data: dict[str, Any]) -> HermesFile:
        """For a built-in file, which the tests validate: a first validation would be a tenth of `explain`'s time."""
        providers = {name: Provider.model_construct(**one) for name, one in data.get("providers", {}).items()}
        settings = {name: SettingRule.model_construct(**one) for name, one in data.get("settings", {}).items()}
        sections: dict[str, Any] = {**data, "providers": providers, "settings": settings}
        return cls.model_construct(**sections)
