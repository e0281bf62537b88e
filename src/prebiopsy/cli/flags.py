"""An option as it is typed on the command line."""

import re

from prebiopsy.errors import Setting
from prebiopsy.shell import flag_name, flag_with


def as_flag(setting: Setting) -> str:
    """
    >>> as_flag(Setting("column", "Total PSA", key="psa")), as_flag(Setting("outcome_is", "gleason"))
    ('--column "psa=Total PSA"', '--outcome-is gleason')
    """
    flag = flag_name(setting.option)
    if setting.value is None or setting.value is True:
        return flag if setting.key is None else f"{flag} {setting.key}"
    if isinstance(setting.value, tuple):
        return " ".join(flag_with(setting.option, value) for value in setting.value)
    value = str(setting.value) if setting.key is None else f"{setting.key}={setting.value}"
    return flag_with(setting.option, value)


def without_controls(text: str) -> str:
    """A cell's control characters must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
