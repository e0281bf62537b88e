// The answer: one model's risk with what qualifies it, and the other models below it.

const NO_LEAD = "No suitable model gives him a risk.";
const unfolded = new Set(); // ids, so that what the user opened stays open as he types

function rememberFolds() {
  for (const { id, open } of byId("results").querySelectorAll("details")) {
    if (open) unfolded.add(id);
    else unfolded.delete(id);
  }
}

/** Its content is made only once it is open. */
function fold(id, summary, content) {
  const body = html("div", { class: "screen-only" }, unfolded.has(id) && content());
  const toggled = ({ target }) => target.open && !body.firstChild && fill(body, content());
  return html("details", { id, open: unfolded.has(id), ontoggle: toggled }, html("summary", {}, summary), body);
}

const fieldLink = (field, text = field.phrase) =>
  html("a", { href: "#", onclick: (event) => goToField(event, field) }, text);

/** As `listed`, for nodes. */
function joined(nodes, last = "and") {
  const before = (index) => (index === nodes.length - 1 ? ` ${last} ` : ", ");
  return nodes.map((node, index) => [index > 0 && before(index), node]);
}

const fieldLinks = (fields) => joined(fields.map((field) => fieldLink(field)));
const warning = (...content) => html("p", { class: "warning" }, content);

function riskBar({ risk, range }) {
  const band = range && `left:${percentWidth(range[0])};width:${percentWidth(range[1] - range[0])}`;
  return html("span", { class: "bar", "aria-hidden": "true" },
    band && html("span", { style: band }),
    html("i", { style: `left:${percentWidth(risk)}` }));
}

const notUsed = ({ unused }) =>
  unused.length > 0 && ["Did not use his ", joined(unused.map((field) => field.phrase), "or"), "."];

function assumptions({ model, assumed }) {
  const links = assumed.map((rule) => fieldLink(fieldOf(model, rule.input), rule.phrase));
  return assumed.length > 0 && html("p", { class: "assumed" }, `${DATA.openings.assumed} `, joined(links), ".");
}

const calculatedWithout = ({ without }) =>
  without.length > 0 && html("p", { class: "muted" }, `${DATA.openings.unknown} `, fieldLinks(without), ".");

const amongHundred = (result) =>
  html("div", { class: "among" }, html("p", { class: "sentence" }, patientSentence(result)), hundredMen(result));

function leadFigure(result) {
  const { model, range } = result;
  return [
    html("h2", { class: "risk" },
      html("strong", {}, riskPercent(result)),
      html("span", {}, ` risk of ${model.outcomeName} `, html("small", { id: "lead-title" }, displayName(model)))),
    riskBar(result),
    range && html("p", { class: "range" },
      html("strong", {}, `${percent(range[0])} to ${percent(range[1])}`), " in eight hospitals of ten"),
    [...result.cautions, ...result.remarks].map((text) => warning(text)),
    assumptions(result),
    result.unused.length > 0 && html("p", { class: model.usesMri ? "unused" : "unused blind" }, notUsed(result)),
  ];
}

function policyPanel({ policies, policyCaution, density, densityIsLowered }) {
  const answer = new Map([[true, "yes"], [false, "no"], [null, "open"]]);
  const row = ({ policy, biopsy }) =>
    html("li", { class: answer.get(biopsy) },
      html("span", {}, policy.label), html("strong", {}, capitalised(DATA.policyAnswers[answer.get(biopsy)])));
  return html("div", { class: "policies" },
    known(density) && html("p", { class: "density" }, "PSA density ", html("strong", {}, densityText(density)), " ng/mL²",
      densityIsLowered && `, ${DATA.cautions.loweredDensity}`),
    policies.length > 0 && [html("p", { class: "verdict" }, policySummary(policies)), html("ul", {}, policies.map(row))],
    policyCaution !== "" && warning(policyCaution));
}

/** Why the preferred model gives no risk, and the fewest values that would give one. */
function whatIsNeeded({ lead, preferred, nearest }) {
  const [least, withMri] = lead ? [null, ...nearest] : nearest;
  const further = withMri?.missing.filter((field) => !least?.missing.includes(field));
  const needs = [
    least && html("p", { class: "needs main" }, "For a risk, enter ", fieldLinks(least.missing), "."),
    further?.length > 0 && html("p", { class: "needs" }, "For a risk that uses the MRI, add ", fieldLinks(further), "."),
  ];
  const refusal = preferred.status === "ineligible" &&
    html("p", { class: "refusal" }, `${displayName(preferred.model)} is not for him. ${preferred.notes[0]}`);
  const hopeless = !lead && !nearest.length && DATA.models.length > 1;
  return [hopeless && html("p", { class: "needs main" }, NO_LEAD), needs, refusal];
}

function answerCard(consultation) {
  const { lead } = consultation;
  if (!lead) return [whatIsNeeded(consultation), policyPanel(consultation)];
  return [
    html("div", { class: "lead" },
      html("div", {}, leadFigure(lead), whatIsNeeded(consultation), policyPanel(consultation)),
      amongHundred(lead)),
    html("p", { class: "muted trust" }, [thresholdPlace(lead), lead.model.evidence, lead.model.caveat].join(" ")),
    calculatedWithout(lead),
    html("p", { class: "muted paper-only" }, lead.model.facts.find(([name]) => name === "Source")?.join(": ")),
    fold("workings", "How it is calculated", () => workings(lead)),
  ];
}

function modelRow(result, alreadySaid) {
  const { model } = result;
  const name = html("span", { class: "name" }, model.title, model.secondHand && html("small", {}, " (second-hand)"));
  const row = (...content) => html("div", { id: `model-${model.id}`, class: `model ${result.status}` }, content);
  if (result.status !== "ok") {
    const why = result.status === "missing" ? ["Still to enter: ", fieldLinks(result.missing), "."] : result.notes[0];
    return row(fold(`fold-${model.id}`, name, () => workings(result)), html("p", { class: "why" }, why));
  }
  const outcome = model.outcome !== "gg2_plus" && html("small", {}, ` for ${model.outcomeName}`);
  const summary = [html("span", {}, name, outcome), riskBar(result), html("strong", {}, riskPercent(result))];
  const cautions = [...result.cautions, ...result.remarks].filter((text) => !alreadySaid.includes(text));
  const inFull = () => [assumptions(result), calculatedWithout(result), amongHundred(result), workings(result)];
  return row(
    fold(`fold-${model.id}`, html("span", { class: "figures-row" }, summary), inFull),
    html("p", { class: "why" },
      html("em", {}, cautions.join(" ")), " ",
      html("span", { class: "screen-only" }, notUsed(result), ` ${thresholdPlace(result)} ${model.evidence}`),
      ` ${model.caveat}`));
}

/** A caution that holds for all of several models is said once. */
function modelGroup(title, members) {
  if (!members.length) return null;
  const shared = members[0].cautions.filter((text) => members[1] && members.every((each) => each.cautions.includes(text)));
  return [
    html("h2", {}, title),
    shared.map((text) => html("p", { class: "refusal" }, text)),
    members.map((result) => modelRow(result, shared)),
  ];
}

function disputes(results) {
  return bySameInformation(results).map((group) => {
    const outcomes = [...new Set(group.map(({ model }) => model.outcome))];
    const spreads = outcomes.map((outcome) => disagreement(group.filter(({ model }) => model.outcome === outcome)));
    const conflict = contradiction(group);
    return [
      spreads.filter(Boolean).map((text) => warning(html("strong", {}, "The models disagree. "), text)),
      conflict && warning(html("strong", {}, "The models conflict. "), conflict),
    ];
  });
}

function otherModels({ results, lead }) {
  const given = results.filter(({ status }) => status === "ok");
  const others = given.filter((result) => result !== lead);
  const without = results.filter(({ status }) => status !== "ok");
  return present([
    modelGroup("Other models that use the MRI", others.filter(({ model }) => model.usesMri)),
    modelGroup("Models that do not use the MRI", others.filter(({ model }) => !model.usesMri)),
    disputes(given),
    without.length > 0 && html("div", { class: "screen-only" }, modelGroup("No risk given", without)),
    DATA.leftOut.map(({ title, reason }) => html("p", { class: "muted" }, `${title} is left out. ${reason}`)),
    results.length > 1 && html("p", { class: "muted screen-only" }, DATA.leadRule),
  ]);
}

function headline({ lead, nearest }) {
  if (lead) {
    const risk = `${displayName(lead.model)}: ${riskPercent(lead)} risk of ${lead.model.outcomeName}.`;
    return [risk, ...lead.cautions].join(" ");
  }
  if (nearest.length) return `For a risk, enter ${listed(nearest[0].missing.map((field) => field.phrase))}.`;
  return NO_LEAD;
}
