// Numbers and findings in words.

const plainNumber = (value, figures = 6) => String(Number(value.toPrecision(figures)));
const thresholdPercent = (threshold) => `${plainNumber(100 * threshold, 3)}%`;
const displayName = (model) => model.title + (model.secondHand ? " (second-hand)" : "");
const reachesThreshold = ({ risk, model }) => model.threshold !== null && risk >= model.threshold;

function shown(value, field, figures = 6) {
  if (!known(value ?? NaN)) return "unknown";
  const choice = field.choices?.find(([own]) => own === Math.trunc(value));
  return choice ? choice[1] : `${plainNumber(value, figures)}${field.unit === "%" ? "" : " "}${field.unit}`.trim();
}

/** A whole percentage, but never rounded to none or all, nor up to a threshold that it does not reach. */
function percent(risk, threshold = null) {
  let digits = 0;
  const roundsUp = () => Number((100 * risk).toFixed(digits)) >= Number((100 * threshold).toFixed(9));
  while (risk < threshold && roundsUp() && digits < 6) digits += 1;
  const step = 10 ** -digits;
  if (100 * risk < step / 2) return `<${step.toFixed(digits)}%`;
  return 100 * risk >= 100 - step / 2 ? `>${(100 - step).toFixed(digits)}%` : `${(100 * risk).toFixed(digits)}%`;
}

const riskPercent = ({ risk, model }) => percent(risk, model.threshold);

/** Never rounded up to a policy's limit that it does not reach. */
function densityText(density) {
  const limits = DATA.policies.flatMap((policy) => policy.any_of.flat()).filter(({ input }) => input === "psa_density");
  let digits = 2;
  const roundsUp = ({ value }) => density < value * (1 - DATA.slack) && value <= Number(density.toFixed(digits));
  while (digits < 6 && limits.some(roundsUp)) digits += 1;
  return density.toFixed(digits);
}

/** Nothing under a caution, where "below" would reassure. */
function thresholdPlace(result) {
  const reached = reachesThreshold(result);
  if (result.model.threshold === null || (!reached && result.cautions.length)) return "";
  return `${reached ? "At or above" : "Below"} its threshold of ${thresholdPercent(result.model.threshold)}.`;
}

function policySummary(policies) {
  const count = (answer) => policies.filter(({ biopsy }) => biopsy === answer).length;
  if (count(true) === policies.length) return `All ${policies.length} usual policies would biopsy`;
  if (count(false) === policies.length) return `None of ${policies.length} usual policies would biopsy`;
  const open = count(null) ? `, and ${count(null)} cannot say` : "";
  return `${count(true)} of ${policies.length} usual policies would biopsy${open}`;
}

/** How many of 100 men have the outcome, a low-grade cancer, and neither. */
function ofHundred({ risk, lowGrade }) {
  const outcome = Math.round(100 * risk);
  const low = Math.min(Math.round(100 * (lowGrade ?? 0)), 100 - outcome);
  return { outcome, low, rest: 100 - outcome - low };
}

function patientSentence(result) {
  const { outcome, rest } = ofHundred(result);
  const found = {
    gg2_plus: "significant prostate cancer, the kind for which treatment is usually considered",
    gg3_plus: "a more aggressive prostate cancer",
    any_cancer: "prostate cancer of some kind, which does not always need treatment",
  }[result.model.outcome];
  const count = { 0: "fewer than 1", 100: "more than 99" }[outcome] ?? `about ${outcome}`;
  const others = result.lowGrade === null && outcome && rest ? ` About ${rest} would not.` : "";
  const used = result.model.predictors.map(({ name }) => fieldOf(result.model, name));
  const phrases = used.filter((field) => !result.without.includes(field)).map((field) => field.phrase);
  const alike = result.unused.length && phrases.length ? `like him in ${listed(phrases)}` : "with these results";
  return `If 100 men ${alike} had a biopsy, ${count} would be found to have ${found}.${others}`;
}

const byRisk = (results) => [...results].sort((a, b) => a.risk - b.risk);

/** Groups of models that used the same of his values. Only they can be said to disagree. */
function bySameInformation(results) {
  const information = ({ unused }) => JSON.stringify(unused.map((field) => DATA.fields.indexOf(field)));
  return [...new Set(results.map(information))].map((own) => results.filter((result) => information(result) === own));
}

/** Models of one outcome disagree if they are 10 points or twofold apart, or lie across a threshold of theirs. */
function disagreement(results) {
  const sorted = byRisk(results);
  const [low, high] = [sorted[0], sorted.at(-1)];
  const crossed = results.find(({ model }) => low.risk < model.threshold && model.threshold <= high.risk);
  if (!crossed && high.risk - low.risk < 0.1 && high.risk <= 2 * low.risk) return "";
  const ends = [low, high].map((result) => `${riskPercent(result)} by ${displayName(result.model)}`).join(" to ");
  const sides = crossed ? `, on both sides of the ${thresholdPercent(crossed.model.threshold)} threshold` : "";
  return `On the same values, estimates run from ${ends}${sides}.`;
}

/** A kind of cancer cannot be likelier than a kind that includes it, but two models can say so. */
function contradiction(results) {
  const breadth = ({ model }) => ["gg3_plus", "gg2_plus", "any_cancer"].indexOf(model.outcome);
  for (const wide of results) {
    const narrow = byRisk(results).findLast((other) => breadth(other) < breadth(wide) && other.risk > wide.risk);
    if (narrow) {
      const [first, second] = [wide, narrow].map(
        (result) => `${displayName(result.model)} gives ${riskPercent(result)} for ${result.model.outcomeName}`,
      );
      return `${first}, yet ${second}. Both cannot be right.`;
    }
  }
  return "";
}
