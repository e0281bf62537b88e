// One model in full: its risk among 100 men, what drives it, its nomogram and its source.

const percentWidth = (share) => `${(100 * share).toFixed(2)}%`;

function hundredMen(result) {
  const { outcome, low, rest } = ofHundred(result);
  const kinds = [["outcome", outcome, capitalised(result.model.outcomeName)]];
  if (result.lowGrade === null) kinds.push(["rest", rest, "No such cancer found"]);
  else kinds.push(["low", low, "Low-grade cancer"], ["rest", rest, "No cancer found"]);
  const men = kinds.flatMap(([kind, count]) => Array(count).fill(kind));
  const label = `100 men. ${kinds.map(([, count, text]) => `${text}: ${count}.`).join(" ")}`;
  return [
    svg("svg", { class: "hundred", viewBox: "0 0 280 130", role: "img", "aria-label": label },
      men.map((kind, at) => svg("use", { href: "#man-figure", class: kind, x: 14 * (at % 20), y: 26 * Math.floor(at / 20) }))),
    html("ul", { class: "key" },
      kinds.map(([kind, count, text]) => html("li", { class: kind }, `${text}: `, html("strong", {}, count)))),
  ];
}

function factorText(oddsRatio) {
  if (oddsRatio > 1000) return "> 1000";
  return oddsRatio < 0.001 ? "< 0.001" : plainNumber(oddsRatio, 2);
}

function drivers({ contributions }) {
  const size = ({ oddsRatio }) => Math.min(Math.abs(Math.log(oddsRatio)), 20);
  const moving = contributions.filter((each) => plainNumber(each.oddsRatio, 2) !== "1").sort((a, b) => size(b) - size(a));
  const level = contributions.filter((each) => !moving.includes(each));
  const longest = Math.max(Math.log(4), ...moving.map(size));
  const row = (each) => {
    const { field, value, reference, oddsRatio } = each;
    const direction = oddsRatio > 1 ? "raises" : "lowers";
    return html("li", {},
      html("span", {}, `${field.label}: ${shown(value, field, 4)} `,
        html("small", {}, `against ${shown(reference, field, 4)}`)),
      html("span", { class: `pull ${direction}` },
        html("span", { style: `width:${percentWidth(size(each) / longest / 2)}` })),
      html("span", { class: "factor" }, html("small", {}, direction), ` × ${factorText(oddsRatio)}`));
  };
  return html("div", { class: "drivers" },
    html("h3", {}, "What drives the risk"),
    html("ul", {}, moving.map(row)),
    html("p", { class: "muted" },
      "Each figure multiplies his odds, against a reference value and with all else unchanged. ",
      level.length > 0 && `Little or no difference from the reference: ${listed(level.map(({ field }) => field.phrase))}.`));
}

function nomogramSection(result, width) {
  const { model } = result;
  const chart = model.axes && nomogramPoints(result);
  const remark = chart
    ? `Points are rounded. ${model.nomogramRemark}`
    : (model.noNomogram ?? "There is none for this set of known inputs.");
  return html("div", { class: "position" },
    html("h3", {}, "His position on the nomogram"),
    chart && nomogramFigure(result, chart, width),
    html("p", { class: "muted" }, remark));
}

const aboutModel = (model) =>
  html("div", { class: "about" },
    html("h3", {}, "About this model"),
    html("dl", {}, model.facts.map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text)))));

function workings(result) {
  if (result.status !== "ok") return aboutModel(result.model);
  const width = Math.max(240, byId("others").clientWidth - 44);
  return [drivers(result), nomogramSection(result, width), aboutModel(result.model)];
}
