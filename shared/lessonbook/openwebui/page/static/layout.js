// layout.js: The pieces that sections are made of.

/** @param {string} title @param {string} about @param {Content[]} buttons */
function heading(title, about, ...buttons) {
  return element("div.row", element("div.grow", element("h1", title), element("p.soft", about)), buttons);
}

/** @param {string} title @param {string} about @param {Content[]} body */
function panel(title, about, ...body) {
  return element("section.card.pad.stack", element("div", element("h2", title), element("small", about)), body);
}

/** @param {string} title @param {string} about @param {Content} [nextStep] */
function emptyState(title, about, nextStep) {
  const logo = document.querySelector(".brand svg")?.cloneNode(true);
  return element("div.empty", logo, element("h2", title), element("p.soft", about), nextStep);
}

/** Facts without a value are left out. @param {Fact[]} facts */
function factList(facts) {
  const rows = facts.map(([name, value]) => value && [element("dt", name), element("dd.words", value)]);
  return element("dl", rows);
}

/** @param {string} text @param {Tone} tone */
function chip(text, tone = "soft") {
  return element(`span.chip.${tone}`, text);
}

/** @param {string} name @param {number} share @param {Tone} tone */
function meter(name, share, tone) {
  const bar = element(`div.meter.${tone}`, element("i", { style: { width: percent(share) } }));
  return element("div.score", element("small", `${name} ${percent(share)}`), bar);
}
