import pytest

from prebiopsy import InputError
from prebiopsy.files.reading import read_bytes, read_settings


def test_a_file_is_read_up_to_exactly_its_limit(tmp_path):
    (path := tmp_path / "file").write_bytes(b"12345")
    assert read_bytes(path, max_bytes=5) == b"12345"
    with pytest.raises(InputError, match="larger than the limit"):
        read_bytes(path, max_bytes=4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"a": {"b": 1, "b": 2}}', '"b" is given twice'),
        ("a.yaml", "a: [{b: 1, b: 2}]", '"b" is given twice'),
        ("a.yaml", "[1, 2]", "keys with values"),
        ("a.yaml", "a: &self [*self]", "more than 30 levels"),
    ],
)
def test_settings_that_would_be_misread_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_settings(tmp_path / name)
