"""Spelling an option as a command-line flag."""

from prebiopsy.errors import Setting
from prebiopsy.shell import flag_name, flag_with


def as_flag(setting: Setting) -> str:
    """Write a setting as a flag, quoted for the shell.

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
