"""Settling a table's doubts in the workbench, and keeping the answers for its next export."""

from pathlib import Path

import yaml
from playwright.sync_api import expect

SAVED = Path(__file__).parents[1] / "cohort/saved_files"


def test_doubts_are_settled_saved_and_loaded(page, address, tmp_path):
    page.goto(address)
    page.locator("#file").set_input_files(SAVED / "simulated-benign-in-local-code.csv")
    page.get_by_label("Read “code B2” in Gleason as").fill("benign")
    expect(page.locator("#outcome-reading")).to_contain_text("in 53 of 120 rows")
    with page.expect_download() as started:
        page.get_by_role("button", name="Save these answers").click()
    started.value.save_as(tmp_path / "study.yaml")
    saved = yaml.safe_load((tmp_path / "study.yaml").read_text())
    assert saved == {"outcome": ["Gleason"], "recode": {"Gleason:code B2": "benign"}}

    (tmp_path / "study.yaml").write_text("outcome: Gleason\nrecode: {'Gleason:code B2': no, 'DRE:x': normal}")
    page.locator("#file").set_input_files(SAVED / "simulated-benign-in-local-code.csv")
    expect(page.locator("#outcome-reading")).to_contain_text("in 53 of 70 rows")
    page.locator("#study-file").set_input_files(tmp_path / "study.yaml")
    expect(page.locator("#outcome-reading")).to_contain_text("in 53 of 120 rows")
    expect(page.get_by_text("No cell has this text.")).to_be_visible()


def test_the_outcome_is_no_input_and_may_have_several_columns(page, address):
    page.goto(address)
    page.locator("#file").set_input_files(SAVED / "simulated-family-history.csv")
    expect(page.locator("#outcome")).to_have_value("Histology")

    page.locator("#file").set_input_files(SAVED / "simulated-two-biopsy-columns.csv")
    expect(page.locator("#table-name")).to_contain_text("two-biopsy-columns.csv: 120 rows")
    page.locator("#outcome").select_option("ISUP targeted")
    page.get_by_role("button", name="Add another column of results").click()
    page.get_by_label("Or, if higher").select_option("ISUP systematic")
    expect(page.locator("#outcome-reading")).to_contain_text("in 53 of 120 rows")


def test_a_wild_value_is_confirmed_by_typing_it_again(page, address):
    page.goto(address)
    page.locator("#file").set_input_files(SAVED / "simulated-psa-date-number.csv")
    page.get_by_label("Read “45478.0” in PSA as").fill("45478")
    expect(page.locator("#notes")).to_contain_text("confirmed as true")
