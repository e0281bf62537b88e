"""A study running in the background, and the files that it leaves in memory."""

import io
import threading
import traceback
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prebiopsy.errors import InputError
from prebiopsy.files import write_text
from prebiopsy.report import brief
from prebiopsy.report.document import Document
from prebiopsy.report.html import report_page
from prebiopsy.report.saving import SIMULATED_WARNING, save, save_study, summary_blocks
from prebiopsy.studies.demo import SIMULATED
from prebiopsy.studies.develop import develop
from prebiopsy.studies.score import Scores, score
from prebiopsy.studies.update import update
from prebiopsy.studies.validate import validate
from prebiopsy.web.forms import Form, command, field_at_fault
from prebiopsy.web.uploads import ModelFile, Shelf, Spreadsheet

UNEXPECTED = "Something went wrong inside prebiopsy. The window in which it was started shows the details."
_MOST_EXCEL_ROWS = 50_000  # beyond this a workbook takes far longer than the scoring
_OUT = {"validate": "validation", "update": "updated", "develop": "developed", "score": "scored.csv"}
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings are global


class Cancelled(Exception):
    pass


class Run:
    def __init__(self, form: Form, source: Spreadsheet, models: Sequence[ModelFile], shelf: Shelf[ModelFile]) -> None:
        self._form, self._source, self._models, self._shelf = form, source, models, shelf
        self._cancelled = threading.Event()
        self.files: dict[str, bytes] = {}
        self.state: dict[str, Any] = {"state": "running", "step": "Starting", "done": 0, "total": 0}
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        self._cancelled.set()

    def _progress(self, step: str, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self.state = {"state": "running", "step": step, "done": done, "total": total}

    def _work(self) -> None:
        try:
            with _ONE_AT_A_TIME:
                self.state = self._finished(self._study())
        except Cancelled:
            self.state = {"state": "cancelled"}
        except InputError as error:
            self.state = {"state": "refused", "error": str(error), "field": field_at_fault(str(error), self._form)}
        except Exception:
            traceback.print_exc()
            self.state = {"state": "refused", "error": UNEXPECTED}
        finally:
            del self._source  # or every run would keep its spreadsheet in memory

    def _study(self) -> Any:
        self._progress("Reading the table", 0, 0)
        task, given = self._form.task, self._form.given
        table, models = self._source.table(given.get("sheet")), [entry.model for entry in self._models]
        if task == "score":
            return score(table, models, **given)
        if task == "validate":
            return validate(table, models, progress=self._progress, **given)
        result = (
            update(table, models, progress=self._progress, **given)
            if task == "update"
            else develop(table, progress=self._progress, **given)
        )
        if not self._source.simulated:
            return result
        marks = {"title": f"{result.model.title} (simulated data)", "notes": (SIMULATED, *result.model.notes)}
        return replace(result, model=result.model.model_copy(update=marks))

    def _finished(self, result: Any) -> dict[str, Any]:
        self._progress("Writing the report", 0, 0)
        source, task = self._source, self._form.task
        with TemporaryDirectory(dir=source.scratch) as name:
            folder = Path(name)
            if isinstance(result, Scores):
                self._save_scores(result, folder)
            else:
                save_study(result, folder, self._progress, simulated=source.simulated)
            self.files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
            if figures := sorted(folder.glob("figures/*")):
                self.files["figures.zip"] = _zipped(figures)
        if source.simulated:
            self.files[source.name] = source.content
        names = [entry.name for entry in self._models]
        state = {
            "state": "done",
            "files": list(self.files),
            "command": command(task, source.name, names, self._form.given, _OUT[task]),
        }
        if model := getattr(result, "model", None):
            entry = ModelFile(model, f"{_OUT[task]}/model.json")
            return state | {"model": offer(self._shelf.put(entry), entry)}
        return state

    def _save_scores(self, result: Scores, folder: Path) -> None:
        save(result, folder / "scored.csv")
        if len(result.table) <= _MOST_EXCEL_ROWS:
            self._progress("Writing the workbook", 0, 0)
            save(result, folder / "scored.xlsx")
        blocks = [*summary_blocks(result), brief.columns_table(result.run.ledger)]
        document = Document("Scored table", self._source.name, [*[SIMULATED_WARNING] * self._source.simulated, *blocks])
        write_text(folder / "report.html", report_page(document, {}))


def offer(key: str, entry: ModelFile) -> dict[str, str]:
    """A model as the page lists it."""
    return {"key": key, "id": entry.model.id, "title": entry.model.display_name, "outcome": entry.model.outcome_name}


def _zipped(paths: Sequence[Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    return content.getvalue()
