// Following a run, and showing what it made.

const POLL_MS = 150;
const DOWNLOADS = {
  "scored.xlsx": "Scored table (Excel)",
  "scored.csv": "Scored table (CSV)",
  "calculator.html": "Calculator",
  "model.json": "Model file",
  "report.docx": "Report (Word)",
  "report.html": "Report (web page)",
  "figures.zip": "Figures",
  "results.json": "Results (JSON)",
  "simulated-cohort.csv": "Simulated cohort",
};
let runningKey = null;
let reportedForm = null;

function showRunning(running, step = "") {
  if (!running && document.activeElement === byId("cancel")) setTimeout(() => byId("run").focus());
  byId("run").disabled = running;
  byId("progress").hidden = byId("cancel").hidden = !running;
  setText(byId("step"), step);
}

async function runStudy(form) {
  clearErrors();
  showRunning(true, "Starting");
  byId("progress").removeAttribute("value");
  byId("cancel").focus({ preventScroll: true });
  const started = ask("runs", "POST", form);
  const key = (runningKey = started.then(({ key }) => key));
  let run = await started;
  while (!run.error && run.state !== "done" && run.state !== "cancelled" && runningKey === key) {
    if (run.state) {
      setText(byId("step"), run.step);
      if (run.total) byId("progress").value = run.done / run.total;
      else byId("progress").removeAttribute("value");
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    const answer = await ask(`runs/${await key}`);
    run = answer.run ?? answer;
  }
  if (runningKey !== key) return;
  runningKey = null;
  byId("cancel").blur();
  showRunning(false);
  if (run.state === "done") return showResult(run, await key, form);
  await review();
  byId("run").focus({ preventScroll: true });
  if (run.error) showError(run, { focus: true });
}

async function cancelRun() {
  const key = runningKey;
  runningKey = null;
  showRunning(false, "Cancelled.");
  await ask(`runs/${await key}`, "DELETE");
}

/** A report on other men is put away, though its files can still be saved. */
function markStale() {
  if (!reportedForm) return;
  const { table: key, options } = JSON.parse(reportedForm);
  const otherMen = key !== table.key || (options.sheet ?? "") !== byId("sheet").value;
  byId("report").hidden = otherMen;
  byId("stale").hidden = filledForm() === reportedForm;
  setText(byId("stale"), otherMen
    ? "These files are of the earlier spreadsheet or sheet, not of the one above."
    : "Something above has changed since this result was made. Run again to renew it.");
}

function showResult({ files, command, model }, key, form) {
  const address = (name) => `runs/${key}/${name}`;
  const link = (name, text, attributes) => html("a", { class: "button", href: address(name), ...attributes }, text);
  const titles = { score: "Scored table", validate: "Validation", update: "Updated model", develop: "New model" };
  setText(byId("result-title"), titles[JSON.parse(form).task]);
  fill(byId("downloads"),
    html("span", { class: "muted" }, "Download"),
    Object.entries(DOWNLOADS).map(([name, text]) => files.includes(name) && link(name, text, { download: name })));
  fill(byId("report"),
    html("iframe", { src: address("report.html"), title: "Report", sandbox: true }),
    html("p", { class: "buttons" },
      link("report.html", "Open the report in its own tab", { target: "_blank" }),
      files.includes("calculator.html") && link("calculator.html", "Open the calculator", { target: "_blank" })));
  setText(byId("command"), command);
  if (model) addModel(model);
  reportedForm = form;
  byId("result").hidden = false;
  byId("result-title").focus({ preventScroll: true });
  byId("result").scrollIntoView();
  review();
}
