const SIZE = 240;
const byId = (id) => document.getElementById(id);
const share = (part, whole) => (whole > 0 ? part / whole : 0);
const percent = (value) => `${Number((100 * value).toPrecision(3))}%`;
const count = (value) => Math.max(0, Math.round(value)).toLocaleString("en");
const money = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
const place = (x, y) => [(SIZE * x).toFixed(1), (SIZE * (1 - y)).toFixed(1)];

function at(step) {
  const caught = steps.caught[step];
  const alarms = steps.alarms[step];
  const recall = share(caught, steps.positives);
  const precision = share(caught, caught + alarms);
  const pr = place(recall, precision);
  const roc = place(share(alarms, steps.negatives), recall);
  return { caught, alarms, recall, precision, pr, roc };
}

function show() {
  const step = Number(byId("slider").value);
  const now = at(step);
  const texts = {
    cutoff: steps.cutoffs[step],
    caught: count(now.caught),
    missed: count(steps.positives - now.caught),
    alarms: count(now.alarms),
    cleared: count(steps.negatives - now.alarms),
    recall: percent(now.recall),
    precision: now.caught + now.alarms > 0 ? percent(now.precision) : "–",
    f1: share(2 * now.caught, now.caught + now.alarms + steps.positives).toFixed(3),
    flagged: percent(share(now.caught + now.alarms, steps.positives + steps.negatives)),
  };
  if (steps.saved) {
    texts.unaided = money(steps.unaided);
    texts.cost = money(steps.unaided - steps.saved[step]);
    texts.saving = money(steps.saved[step]);
  }
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
  for (const chart of ["pr", "roc"]) {
    byId(`${chart}-marker`).setAttribute("cx", now[chart][0]);
    byId(`${chart}-marker`).setAttribute("cy", now[chart][1]);
  }
  byId("slider").setAttribute("aria-valuetext", texts.cutoff);
}

const points = steps.cutoffs.map((_, step) => at(step)).filter((p) => p.caught + p.alarms > 0);
const chance = share(steps.positives, steps.positives + steps.negatives);
byId("pr-curve").setAttribute("d", `M${points.map((p) => p.pr).join("L")}`);
byId("roc-curve").setAttribute("d", `M${points.map((p) => p.roc).join("L")}L${place(0, 0)}`);
byId("pr-chance").setAttribute("d", `M${place(0, chance)}H${SIZE}`);
byId("slider").addEventListener("input", show);
byId("reset").addEventListener("click", () => {
  byId("slider").value = steps.start;
  show();
});
show();
