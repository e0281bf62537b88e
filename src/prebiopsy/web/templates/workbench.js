// The page as a whole: taking a spreadsheet, and keeping its review in step with the form.

const TYPING_PAUSE_MS = 400;
let table = null;
let newestReview = 0;
let typingPause = 0;

function filledForm() {
  const own = task() === "score" ? ["sheet"] : ["sheet", "outcome", "outcome_is", "blank_outcome"];
  const options = { ...Object.fromEntries(own.map((id) => [id, byId(id).value])), ...columnOptions(), ...taskOptions() };
  const isGiven = ([, value]) => (typeof value === "object" ? Object.keys(value).length : value);
  const given = Object.fromEntries(Object.entries(options).filter(isGiven));
  return JSON.stringify({ table: table.key, task: task(), models: chosenModels(), options: given });
}

async function review() {
  clearTimeout(typingPause);
  if (!table) return;
  const [form, mine] = [filledForm(), ++newestReview];
  byId("stale").hidden = form === reportedForm;
  const found = await ask("review", "POST", form);
  if (mine !== newestReview) return;
  clearErrors();
  if (found.error) return showError(found, { focus: false });
  showVariables(found.variables);
  showCells(found.cells, found.moreCells);
  showReach(found.models);
  setText(byId("outcome-reading"), found.outcome.reading ?? "");
  setText(byId("outcome-error"), reworded(found.outcome.error ?? ""));
  fill(byId("notes"), found.notes.map((note) => html("li", {}, reworded(note))));
  if (filledForm() !== form) await review(); // a model's own variables came or went, and with them their choices
}

async function takeTable(answer) {
  setText(byId("table-error"), "");
  const earlier = byId("table-name").textContent;
  setText(byId("table-name"), "Reading…");
  const taken = await answer;
  if (taken.error) {
    setText(byId("table-name"), earlier);
    return setText(byId("table-error"), reworded(taken.error));
  }
  const sheet = taken.name === table?.name ? byId("sheet").value : "";
  if (taken.name !== table?.name) forgetTable();
  table = taken;
  fill(byId("sheet"), choice("", "The one with the patients"), table.sheets.map((name) => choice(name)));
  byId("sheet").value = table.sheets.includes(sheet) ? sheet : "";
  byId("sheet-row").hidden = table.sheets.length < 2;
  byId("drop").classList.add("loaded");
  byId("choose").classList.remove("primary");
  await readSheet();
}

function forgetTable() {
  forgetColumns();
  for (const id of ["outcome", "outcome_is", "blank_outcome"]) byId(id).value = "";
  for (const owner of Object.keys(DATA.options)) byId(`${owner}-unit`).value = "";
}

async function readSheet() {
  const sheet = await ask(`tables/${table.key}?sheet=${encodeURIComponent(byId("sheet").value)}`);
  const size = sheet.error ? "" : `: ${count(sheet.rows)} rows, ${count(sheet.columns.length)} columns`;
  setText(byId("table-name"), `${table.name}${size}${table.simulated ? ". No row is a real man." : ""}`);
  setText(byId("sheet-error"), reworded(sheet.error ?? ""));
  if (!sheet.error) {
    setColumns(sheet.columns);
    offerColumns(byId("outcome"), "Choose…", sheet.outcomes);
    for (const select of document.querySelectorAll(".of-columns")) offerColumns(select, select.dataset.blank);
    await review();
  }
  byId("rest").hidden = Boolean(sheet.error);
}

async function takeModel(file) {
  const model = await upload("models", file);
  if (model.error) return setText(byId("model-error"), model.error);
  addModel(model).checked = true;
  review();
}

function onFile(id, take) {
  byId(id).addEventListener("change", ({ target }) => {
    if (target.files.length) take(target.files[0]);
    target.value = ""; // so that the same file, once corrected, can be chosen again
  });
}

buildOptions();
DATA.catalogue.forEach(addModel);
onFile("file", (file) => takeTable(upload("tables", file)));
onFile("model-file", takeModel);
byId("demo").addEventListener("click", () => takeTable(ask("demo", "POST")));
byId("add-recoding").addEventListener("click", addRecoding);
byId("cancel").addEventListener("click", cancelRun);
byId("all-variables").addEventListener("click", ({ target }) => {
  target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") !== "true");
  foldVariables();
});
byId("study").addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  if (target.id === "sheet") return readSheet();
  if (target.name === "task") showTask();
  clearTimeout(typingPause);
  typingPause = setTimeout(review, target.matches("textarea, [type=text]") ? TYPING_PAUSE_MS : 0);
});
byId("study").addEventListener("submit", (event) => {
  event.preventDefault();
  if (table && !runningKey) runStudy(filledForm());
});
byId("study").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[type=text]")) event.preventDefault(); // it ends an entry, no more
});

// A file that is dropped anywhere else would make the browser leave the page.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    const file = kind === "drop" && event.dataTransfer.files[0];
    if (file && table && /\.(json|ya?ml)$/i.test(file.name)) takeModel(file);
    else if (file) takeTable(upload("tables", file));
  });
}
addEventListener("beforeunload", (event) => table && event.preventDefault());
