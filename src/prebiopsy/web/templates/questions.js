// The questions about who is counted, and the count. A tick only fills in the control of an option, so the form stays
// the one record of what was said, and an answer shows as ticked for as long as the form holds it.

const questionRows = new Map();
const questionKey = ({ answers }) => JSON.stringify(answers.map(({ option, key, value }) => [option, key, value]));
const openQuestions = () => [...questionRows.values()].filter(({ isAsked }) => isAsked);

function isAnswered({ option, key, value }) {
  const given = givenOptions()[option];
  if (Array.isArray(value)) return value.every((entry) => given?.includes(entry));
  return (key === null ? given : given?.[key]) === value;
}

function setAnswer({ option, key, value, added }, isTicked) {
  if (option === "column") variableRows.get(key).chosen = isTicked ? value : undefined;
  else if (option === "recode") takeRecodings({ [key]: isTicked ? value : "" });
  else if (!added) setOption(option, isTicked ? value : "");
  else {
    const others = (givenOptions()[option] ?? []).filter((entry) => !added.includes(entry));
    const entries = isTicked ? [...others, ...added] : others;
    if (option === "outcome") takeOutcomes({ outcome: entries });
    else setOption(option, entries);
  }
}

function questionRow(question) {
  const key = questionKey(question);
  if (!questionRows.has(key)) {
    const row = { legend: html("legend"), labels: question.answers.map(() => html("span")) };
    const oninput = ({ target }) => {
      const { answers } = row.question;
      for (const answer of answers.filter(isAnswered)) setAnswer(answer, false);
      if (target.checked) setAnswer(answers[row.ticks.indexOf(target)], true);
      for (const tick of row.ticks) tick.checked &&= tick === target;
    };
    row.ticks = question.answers.map(() => html("input", { type: "checkbox", oninput }));
    row.node = html("fieldset", { class: "question" },
      row.legend, html("div", {}, row.ticks.map((tick, index) => html("label", {}, tick, row.labels[index]))));
    questionRows.set(key, row);
    byId("questions").append(row.node);
  }
  const row = questionRows.get(key);
  row.question = question;
  setText(row.legend, question.text);
  question.answers.forEach(({ label }, index) => setText(row.labels[index], label));
  return row;
}

/** The server no longer asks what was answered, so the page keeps those questions itself. */
function showQuestions(questions) {
  const asked = questions.map(questionRow);
  for (const row of questionRows.values()) {
    row.ticks.forEach((tick, index) => (tick.checked = isAnswered(row.question.answers[index])));
    row.isAsked = asked.includes(row);
    row.node.hidden = !row.isAsked && !row.ticks.some((tick) => tick.checked);
    row.node.classList.toggle("wanting", row.isAsked);
  }
  byId("questions-step").hidden = [...questionRows.values()].every(({ node }) => node.hidden);
}

function forgetQuestions() {
  questionRows.clear();
  fill(byId("questions"));
}

function goToQuestion() {
  const [{ node, ticks }] = openQuestions();
  ticks[0].focus({ preventScroll: true });
  node.scrollIntoView({ block: "center" });
}

function showCount({ questions = [], total = "", losses = "", refusal }) {
  const words = questions.length > 1 ? `${questions.length} questions` : "1 question";
  const button = html("button", { type: "button", onclick: goToQuestion }, `Answer ${words} first`);
  if (questions.length) fill(byId("count"), button);
  else setText(byId("count"), refusal ? "The men cannot be counted yet." : total);
  setText(byId("losses"), refusal?.cause ?? losses);
  if (refusal && controlOf(refusal.field)?.closest(".option")) {
    setText(byId("losses"), "");
    showError(refusal, { focus: false });
  }
}
