"""Running a study as a user would who pastes the first answer to each of its questions."""

from prebiopsy import InputError
from prebiopsy.errors import Setting

LISTS = ("outcome", "include", "exclude", "no_biopsy", "ignore")


def questions_in(error):
    return [each for each in (error, *error.details) if each.answers]


def with_setting(options, setting: Setting):
    name, value = setting.option, setting.value
    if setting.key is not None:
        value = {**options.get(name, {}), setting.key: value}
    elif name in LISTS:
        given, new = ([each] if isinstance(each, str) else list(each) for each in (options.get(name, []), value))
        value = list(dict.fromkeys([*given, *new]))
    return {**options, name: value}


def answered(study, *arguments, rounds=3, **options):
    """The study's result, and the settings that it asked for on the way."""
    asked = []
    for _ in range(rounds):
        try:
            return study(*arguments, **options), asked
        except InputError as error:
            if not (questions := questions_in(error)):
                raise
            for question in questions:
                asked.append(question.answers[0].setting)
                options = with_setting(options, asked[-1])
    raise AssertionError(f"The answers {asked} do not end the questions.")
