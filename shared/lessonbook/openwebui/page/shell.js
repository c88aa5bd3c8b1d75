// What all sections share: building elements, calling the server, toasts, dialogs and navigation.
"use strict";
const $ = (selector) => document.querySelector(selector);
const main = $("main"), dialog = $("dialog"), sections = {};
const replyId = new URLSearchParams(location.search).get("reply");
let session, drawing = 0, toastTimer;

// h("p.soft", {title}, ...children). Strings become text nodes, so nobody's words are ever read as markup.
function h(name, ...children) {
  const [tag, ...classes] = name.split("."), element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  const { style, ...properties } = children[0]?.constructor === Object ? children.shift() : {};
  Object.assign(element.style, style);
  return fill(Object.assign(element, properties), children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(9).filter(Boolean));
  return element;
}

const percent = (share) => `${Math.round(share * 100)}%`;
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const dated = (at) => new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const modelName = (id) => Object.hasOwn(session.models, id) ? session.models[id] : id;
const chip = (text, tone = "soft") => h(`span.chip.${tone}`, text);
const field = (label, control, hint) => h("label.field", h("span", label, hint && h("small", ` ${hint}`)), control);
const heading = (title, about, ...more) => h(".row", h(".grow", h("h1", title), h("p.soft", about)), more);
const panel = (title, about, ...body) => h("section.card.pad.stack", h("", h("h2", title), h("small", about)), body);
const facts = (pairs) => h("dl", pairs.map(([name, value]) => value && [h("dt", name), h("dd.words", value)]));
const empty = (title, about, ...more) =>
  h(".empty", $("svg").cloneNode(true), h("h2", title), h("p.soft", about), more);
const menu = (options, chosen, properties) => h("select", properties ?? {},
  Object.entries(options).map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
const tick = (label, properties) => h("label.row", h("input", { type: "checkbox", ...properties }), label);

// Runs one piece of work at a time for an element, and shows why it failed.
const guarded = (work, show = toast) => async (event) => {
  event.preventDefault();
  const element = event.currentTarget;
  // The second half of a double click would land on the next row, which has moved up by then.
  if (element.ariaBusy === "true" || (event.detail > 1 && !element.repeats)) return;
  element.ariaBusy = "true";
  try { await work(event); } catch (error) { show(error.message); } finally { element.ariaBusy = null; }
};
const button = (label, work, kind = "quiet", properties = {}) =>
  h(`button.${kind}`, { type: "button", onclick: guarded(work), ...properties }, label);

async function send(route, query, body, tries = 3) {
  const headers = { Authorization: `Bearer ${localStorage.token ?? ""}` };
  const url = `/lessonbook/api/${route}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body })
    .catch(() => { throw Error("The server cannot be reached. Try again in a moment."); });
  if (response.status === 405 || (response.ok && response.headers.get("content-type").includes("html"))) {
    // This worker has just started. Listing the models makes it load the function, which mounts the page.
    await fetch("/api/models", { headers });
    if (tries) return send(route, query, body, tries - 1);
    throw Error("Lessonbook is not running on this server.");
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(Error(detail ?? `The server answered ${response.status}.`), { status: response.status });
}
const get = async (route, query) => (await send(route, query)).json();
const post = async (route, fields) => (await send(route, {}, JSON.stringify(fields))).json();

function toast(text, undo) {
  const box = $("#toast"), hide = () => box.matches(":hover, :focus-within") || fill(box);
  fill(box, text && h("span", text), undo && button("Undo", undo, "plain"));
  clearInterval(toastTimer);
  toastTimer = setInterval(hide, undo ? 15000 : 6000);
}

// A form in the dialog. If saving fails, it stays open with all that was typed.
function openForm(title, body, label, save) {
  const problem = h("p.note.error", { role: "alert" });
  const onsubmit = guarded(() => save(form.elements), (cause) => fill(problem, cause).scrollIntoView(false));
  const form = h("form.stack", { onsubmit }, h("h1", { id: "dialog-title" }, title), body, problem,
    h(".row.end", button(label ? "Cancel" : "Close", () => dialog.close(), "plain"),
      label && h("button.primary", label)));
  fill(dialog, form).showModal();
}

// Draws the section that the address names, and puts the keyboard's focus back where it was.
async function draw() {
  const turn = ++drawing;
  let content;
  try {
    session = await get("session");
    const offered = Object.keys(sections).filter((name) => sections[name].offered?.() ?? true)
      .sort((one, other) => sections[one].place - sections[other].place);
    const current = offered.find((name) => location.hash === `#${name}`) ?? offered[0];
    content = await sections[current].draw();
    if (turn !== drawing) return;
    const links = offered.map((name) => h("a", { href: `#${name}`, ariaCurrent: name === current ? "page" : null },
      sections[name].title, name === "review" && session.waiting && chip(`${session.waiting}`, "info")));
    keepingFocus($("nav"), links);
    $("[aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
    document.title = `${sections[current].title} · Lessonbook`;
  } catch (error) {
    content = error.status === 401
      ? empty("Sign in to see your lessons", "This page uses your Open WebUI account.",
        h("a.button", { href: "/auth" }, "Sign in"))
      : empty("This page cannot be shown", error.message, button("Try again", draw, "plain"));
  }
  if (turn === drawing) keepingFocus(main, content);
}

function keepingFocus(parent, content) {
  const stops = () => [...parent.querySelectorAll("a, button, input, select, textarea")];
  const place = stops().indexOf(document.activeElement), { scrollY } = window;
  fill(parent, content);
  if (place >= 0) (stops()[place] ?? main).focus({ preventScroll: true });
  queueMicrotask(() => scrollTo(0, scrollY));
}

function followTheme() {
  const theme = localStorage.theme ?? "system", { classList } = document.documentElement;
  classList.toggle("dark", theme === "system" ? systemDark.matches : !["light", "her"].includes(theme));
  classList.toggle("oled", theme === "oled-dark");
}
const systemDark = matchMedia("(prefers-color-scheme: dark)");
systemDark.onchange = onstorage = followTheme;
followTheme();
onhashchange = () => { dialog.close(); scrollTo(0, 0); draw(); };
addEventListener("DOMContentLoaded", draw);
onkeydown = (event) => {
  const { key, target } = event, command = event.ctrlKey || event.metaKey;
  if (key === "Enter" && command) target.form?.requestSubmit();
  if (target.matches("input, textarea, select")) return;
  if (key === "z" && command) $("#toast button")?.click();
  if (key === "/") $("[type=search]")?.focus();
  if (key === "/" || (key === "Enter" && event.repeat)) event.preventDefault();
};
