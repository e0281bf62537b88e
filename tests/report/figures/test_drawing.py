"""What drawing says on the terminal."""

from dataclasses import replace

from matplotlib.font_manager import FontProperties, fontManager

import prebiopsy.report.figures.drawing  # noqa: F401


def test_a_fallback_font_that_lacks_a_weight_is_used_without_a_warning(monkeypatch, caplog):
    regular = next(font for font in fontManager.ttflist if font.name == "DejaVu Sans" and font.weight == 400)
    monkeypatch.setattr(fontManager, "ttflist", [replace(regular, name="Hiragino Sans GB")])
    fontManager.findfont(FontProperties(family=["Hiragino Sans GB"], weight="bold"), fallback_to_default=False)
    assert caplog.messages == []
