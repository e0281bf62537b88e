// Which model leads, and what stands beside its risk. Tests hold this equal to prediction/cautions.py and `predict`.

function unusedFields(model, { get, given }) {
  const used = new Set(model.predictors.map(({ name }) => name));
  for (const rule of [...DATA.rules].reverse()) {
    const isOpen = rule.overrides || !given.some(({ name }) => name === rule.target);
    const fired = Math.abs(implied(rule, get) - get(rule.target)) <= 1e-9 * Math.abs(get(rule.target));
    if (used.has(rule.target) && isOpen && fired) for (const name of sourcesOf(rule)) used.add(name);
  }
  for (const rule of model.eligibility) if (rule.op === "=") used.add(rule.input);
  return given.filter(({ name }) => !used.has(name));
}

const psaLowerers = (get) => Object.keys(DATA.cautions.lowersPsa).filter((name) => get(name) === 1);

function cautionsFor({ model, risk }, { get }) {
  const { lowersPsa, suspiciousMri, suspiciousFindings, suspiciousPirads, lowRisk, notOnThisRisk } = DATA.cautions;
  const unknownToIt = psaLowerers(get).filter((name) => model.takesPsa && !model.fields.some(([own]) => own === name));
  const cautions = unknownToIt.map((name) => lowersPsa[name]);
  const isLow = risk < Math.max(lowRisk, model.threshold ?? 0);
  const signs = get("pirads") >= suspiciousPirads && (isLow || !model.usesMri) ? [suspiciousMri] : [];
  for (const [name, phrase] of Object.entries(suspiciousFindings)) {
    if (isLow && get(name) === 1 && !model.predictors.some((entry) => entry.name === name)) signs.push(phrase);
  }
  return signs.length ? [...cautions, notOnThisRisk.replace("{}", listed(signs))] : cautions;
}

/** True, false, or null where it hangs on an unknown value. With a half for unknown, "and" is the least. */
function advisesBiopsy(policy, values) {
  const truth = (condition) => (known(measure(condition, values)) ? Number(holds(condition, values)) : 0.5);
  const verdict = Math.max(...policy.any_of.map((group) => Math.min(...group.map(truth))));
  return verdict === 0.5 ? null : verdict === 1;
}

function policyAdvice(get, density) {
  if (!known(get("pirads")) || get("prior_cancer") === 1) return [];
  const withDensity = (value) => new Map([["pirads", get("pirads")], ["psa_density", value]]);
  return DATA.policies.map((policy) => {
    const biopsy = advisesBiopsy(policy, withDensity(density));
    return { policy, biopsy: !biopsy && psaLowerers(get).length ? advisesBiopsy(policy, withDensity(NaN)) : biopsy };
  });
}

/** His signs of cancer, if at least half of the policies that can decide would spare him a biopsy. */
function policyCaution(policies, get, density) {
  const count = (answer) => policies.filter(({ biopsy }) => biopsy === answer).length;
  if (!policies.length || count(false) < count(true)) return "";
  const { beyondPolicies, notOnPolicies } = DATA.cautions;
  const value = (name) => (name === "psa_density" ? density : get(name));
  const signs = beyondPolicies.filter(([name, least]) => value(name) >= least * (1 - DATA.slack));
  return signs.length ? notOnPolicies.replace("{}", listed(signs.map(([, , phrase]) => phrase))) : "";
}

/** The models that lack the fewest values: for any lead if there is none, and for one that uses the MRI. */
function nearestModels(ordered, lead) {
  if (lead?.model.usesMri) return [];
  const lacking = ordered.filter(({ status }) => status === "missing").sort((a, b) => a.missing.length - b.missing.length);
  const withMri = lacking.filter(({ model }) => model.usesMri).slice(0, 1);
  return lead ? withMri : [...lacking.slice(0, 1).filter(({ model }) => !model.usesMri), ...withMri];
}

/** Everything that `predict` gives; null while any entry is refused. */
function consult(man) {
  if (man.readings.some((reading) => reading.problem)) return null;
  const results = DATA.models.map((model) => {
    const result = applyModel(model, man.readings);
    return { ...result, unused: unusedFields(model, man), cautions: result.status === "ok" ? cautionsFor(result, man) : [] };
  });
  const ordered = DATA.leadOrder.map((id) => results.find(({ model }) => model.id === id));
  const lead = ordered.find(({ status }) => status === "ok");
  const computed = man.get("psa") / man.get("prostate_volume");
  const density = known(computed) ? computed : man.get("psa_density");
  const policies = policyAdvice(man.get, density);
  return {
    results,
    lead,
    preferred: ordered[0],
    nearest: nearestModels(ordered, lead),
    density,
    densityIsLowered: psaLowerers(man.get).length > 0,
    policies,
    policyCaution: policyCaution(policies, man.get, density),
  };
}
