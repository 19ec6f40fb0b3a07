// Comforts only: every form and link also works without this file.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

async function fetchPage(address) {
  const reply = await fetch(address);
  if (reply.status >= 500) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// A form is sent once, and says that it is working.
document.addEventListener("submit", (event) => {
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

for (const zone of all(".drop")) {
  const input = zone.querySelector("input");
  input.addEventListener("dragenter", () => zone.classList.add("over"));
  for (const end of ["dragleave", "drop"]) {
    input.addEventListener(end, () => zone.classList.remove("over"));
  }
  input.addEventListener("change", () => input.files.length && input.form.requestSubmit());
}

for (const target of all("[data-classes]")) {
  target.addEventListener("change", async () => {
    const chosen = target.value;
    target.form.querySelector("[role=alert]")?.remove();
    document.getElementById("classes").disabled = true; // its labels are another column's
    const page = await fetchPage(`${target.dataset.classes}?${new URLSearchParams({ target: chosen })}`);
    const classes = page.getElementById("classes");
    if (classes && chosen === target.value) document.getElementById("classes").replaceWith(classes);
  });
}

// Typing a choice's number also picks that choice.
for (const input of all(".choice [type=number]")) {
  input.addEventListener("input", () => input.closest(".choice").querySelector("[type=radio]").click());
}

for (const button of all("[data-copies]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copies);
    getSelection().selectAllChildren(source);
    await navigator.clipboard?.writeText(source.textContent); // absent on plain HTTP off this host
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
}

// Parts are changed in place, so that the Cancel button keeps the keyboard's focus.
async function follow(job) {
  for (;;) {
    await pause(700);
    const page = await fetchPage(job.dataset.follows).catch(() => null);
    const step = job.querySelector("[role=status]");
    const news = page?.querySelector("[data-follows]");
    if (page && !news) {
      const next = page.querySelector("[data-next]")?.getAttribute("href");
      return location.replace(next ?? job.dataset.follows);
    }
    const words = news?.querySelector("[role=status]").textContent ?? "Waiting for the server";
    if (step.textContent !== words) step.textContent = words;
    if (news) job.querySelector("progress").value = news.querySelector("progress").value;
  }
}
all("[data-follows]").forEach(follow);

for (const form of all("[data-steps]")) {
  const steps = JSON.parse(form.dataset.steps);
  const { step: slider, false_alarm: falseAlarm, miss } = form.elements;
  const cost = (step) => step.false_alarms * falseAlarm.value + step.missed * miss.value;
  const show = () => {
    const step = steps[slider.value];
    for (const output of all("[data-shows]", form)) {
      const value = { ...step, cost: cost(step) }[output.dataset.shows];
      const digits = value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 };
      output.textContent = value.toLocaleString("en", digits);
    }
    slider.ariaValueText = step.threshold;
    const place = `${(100 * slider.value) / (steps.length - 1 || 1)}%`;
    for (const end of ["x1", "x2"]) form.querySelector(".plot .rule").setAttribute(end, place);
  };
  form.addEventListener("input", show);
  form.querySelector("[data-cheapest]").addEventListener("click", () => {
    const costs = steps.map(cost);
    slider.value = costs.lastIndexOf(Math.min(...costs));
    show();
  });
  show();
}
