"""The library's messages advise flags. The page has controls instead, so it names those."""

import re

from prebiopsy.errors import InputError
from prebiopsy.web.forms import OPTIONS, Form, label

# Each pattern is held to the library's real message by a test.
REWORDINGS = {
    r"^Options(, [\w.]+)?: ": "",
    r"Input should be a valid number.*$": "Enter a number.",
    r"Input should be a valid integer.*$": "Enter a whole number.",
    r"String should match pattern .*$": "Use only letters, digits, _ and -.",
    r"Choose one, as in --column .*$": "Choose its column.",
    r"If it is, add --column .*$": "Choose that column, or none.",
    r'use --column "percent_free_psa=.*?"': "choose it for “Free/total PSA”",
    r'Use --column "percent_free_psa=.*?"': "Choose it for “Free/total PSA”",
    r"Name (a|its) column with --column \w+=HEADER": "Choose its column",
    r', name the column with --column ".*?",': ",",
    r"give a value that holds for all with --assume \w+=VALUE": "assume a value",
    r", as in --unit .*$": " under “Units”.",
    r" with --sheet\.": ".",
    r"Say which, as in --recode .*$": "Say which under “Problem cells”.",
    r"Say so with --recode HEADER:CODE=unknown": "If so, read it as “unknown”",
    r"Say what they are with --outcome-is, .*$": "Choose what it records, or read each under “Problem cells”.",
    r"Add --outcome-is gg2_plus .*$": "Choose what it records.",
    r"If an empty cell or N/A means benign, add .*$": "Choose what an empty cell means.",
    r"^--outcome COLUMN is needed\.": "Choose a column.",
    r"^update takes exactly one --model\.": "Choose the model to update.",
    r"Name it with --key COLUMN, .*$": "Name it under “Linking column”.",
    r"with --key COLUMN=OTHER": "under “Linking column”",
    r"^--assume \w+: ": "",
    r" \(--[a-z-]+\)": "",
    r"(?<=\()--[a-z-]+; ": "",
}
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)")
_NAMES = {"model", *(name for options in OPTIONS.values() for name in options.model_fields)}


def reworded(message: str) -> str:
    """A flag that no pattern foresaw becomes the label of its control."""
    for pattern, words in REWORDINGS.items():
        message = re.sub(pattern, words, message, flags=re.MULTILINE)
    return _FLAG.sub(
        lambda flag: f"“{label(name)}”" if (name := flag[1].replace("-", "_")) in _NAMES else flag[0], message
    )


def refusal(error: InputError, form: Form) -> dict[str, str | None]:
    return {"error": reworded(str(error)), "field": _field_at_fault(str(error), form)}


def _field_at_fault(message: str, form: Form) -> str | None:
    """The option beside which a refusal belongs: the one that it is about, else the first that it advises."""
    if invalid := re.match(r"Options, (\w+)", message):
        return invalid[1]
    if variable := re.search(r'--(?:column|assume|unit) "?(\w+)[=:]', message):
        return f"variable:{variable[1]}"
    flags = [flag.replace("-", "_") for flag in _FLAG.findall(message)]
    typed = form.given
    if not message.startswith("--"):
        for name in ("predictors", "include", "rival"):
            if any(text in "\n".join(typed.get(name, ())) for text in re.findall(r'"([^"]+)"', message)[:1]):
                return name
    options = [flag for flag in flags if flag in OPTIONS[form.task].model_fields or flag == "model"]
    return next(iter([*(name for name in options if name in typed), *options]), None)
