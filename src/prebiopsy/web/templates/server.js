// Talking to the server, and putting its refusals beside the field that they are about.

/** Resolves to the answer, or to {error, field}. Addresses are relative, so they carry the token. */
async function ask(address, method = "GET", body = undefined) {
  try {
    return await (await fetch(address, { method, body })).json();
  } catch {
    return { error: "The workbench does not answer. If it was stopped, start it again and use its new address." };
  }
}

function upload(address, file) {
  if (file.size > DATA.maxUploadBytes) {
    const limit = `the workbench's limit of ${DATA.maxUploadBytes / 1e6} MB`;
    return { error: `${file.name} is larger than ${limit}. The command line takes larger files.` };
  }
  return ask(`${address}?name=${encodeURIComponent(file.name)}`, "POST", file);
}

function onFile(input, take) {
  input.addEventListener("change", () => {
    if (input.files.length) take(input.files[0]);
    input.value = ""; // so that the same file, once corrected, can be chosen again
  });
}

function clearErrors() {
  for (const node of byId("rest").querySelectorAll(".error")) setText(node, "");
  for (const node of document.querySelectorAll("[aria-invalid]")) node.removeAttribute("aria-invalid");
}

/** A refused file and a cancelled run are news only until the user does something else. */
function clearMessages() {
  for (const id of ["table-error", "step"]) setText(byId(id), "");
}

/** The control of an option, and the place for its message. */
function placeOf(field) {
  if (field?.startsWith("variable:")) return variableRows.get(field.slice("variable:".length))?.reveal() ?? [];
  if (["outcome", "outcome_is", "blank_outcome"].includes(field)) return [byId(field), byId("outcome-error")];
  if (field === "model") return [byId("models").querySelector("input"), byId("model-error")];
  if (field === "recode") return [byId("cells").querySelector("input"), byId("recode-error")];
  const control = controlOf(field);
  return [control, byId(`${control?.id}-error`)];
}

function showError({ error, field }, { focus }) {
  const [control, place] = placeOf(field);
  const beside = place && !place.closest("[hidden]");
  setText(beside ? place : byId("run-error"), error);
  if (!beside) return;
  control?.setAttribute("aria-invalid", "true");
  place.closest("details")?.setAttribute("open", "");
  if (focus) {
    control?.focus({ preventScroll: true });
    place.scrollIntoView({ block: "center" });
  }
}
