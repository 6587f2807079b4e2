// Without this script the page shows every step, one under another.
const steps = [...document.querySelectorAll("section")];
const links = [...document.querySelectorAll("nav a")];
const buttons = [...document.querySelectorAll("nav button")];
let current = 0;

function show(index) {
  current = Math.max(0, Math.min(steps.length - 1, index));
  steps.forEach((step, each) => {
    step.hidden = each !== current;
    links[each].setAttribute("aria-current", each === current);
  });
  for (const shot of document.querySelectorAll(".shot")) shot.hidden = !shot.contains(steps[current]);
}

function go(index) {
  show(index);
  history.replaceState(null, "", `#${steps[current].id}`);
}

function followAddress() {
  const named = steps.findIndex((step) => `#${step.id}` === location.hash);
  show(named < 0 ? steps.length - 1 : named);
}

links.forEach((link, index) => link.addEventListener("click", (event) => {
  event.preventDefault();
  go(index);
}));
for (const button of buttons) {
  button.hidden = false;
  button.addEventListener("click", () => go(current + Number(button.dataset.move)));
}
addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.metaKey && !event.ctrlKey) go(current + move);
});
addEventListener("hashchange", followAddress);
followAddress();
