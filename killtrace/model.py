"""The base of every pydantic model."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Frozen, strict about unknown keys, and built on first use to keep start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
