"""What lint reports."""

from typing import Literal

from pydantic import Field

from killtrace.model import Model
from killtrace.timeouts.reader import Setting

Kind = Literal["fatal", "ignored", "unused", "overridden", "undercut", "no-floor"]


class ConfigWarning(Model):
    key: str = Field(description="A variable or a dotted key; a list entry goes by its name.")
    kind: Kind = Field(
        description="fatal: breaks every call or the whole file; ignored: Hermes never takes the value; "
        "unused: no configured route depends on it; overridden: the limit is not the one written; "
        "undercut: something else fires first; no-floor: a reasoning model has the default limit."
    )
    message: str = Field(description="What follows the key, to make a sentence.")
    instead: str | None = Field(default=None, description="The setting that works.")
    file: str | None = None
    line: int | None = None

    @property
    def sentence(self) -> str:
        return f"{self.key} {self.message}" + (f" Use {self.instead}." if self.instead else "")


def warn(
    setting: Setting, kind: Kind, message: str, instead: str | None = None, key: str | None = None
) -> ConfigWarning:
    return ConfigWarning.model_construct(
        key=key or setting.key, kind=kind, message=message, instead=instead, file=setting.file, line=setting.line
    )
