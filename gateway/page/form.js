// The dialog that asks before an action. It stays open, with what was typed, until the action has worked.

import { byId, html, update } from "./dom.js";
import { say } from "./session.js";

const dialog = byId("ask");
const form = byId("ask-form");
let asked;

function field({ name, label, hint, choices, value, ...attributes }) {
  const option = (choice) => html("option", { value: choice, selected: choice === value ? "" : null }, choice);
  const control = choices
    ? html("select", { name }, choices.map(option))
    : html("input", { name, value, autocapitalize: "none", spellcheck: false, ...attributes });
  return html("label", {}, html("span", {}, label), control, hint && html("span", { class: "aside" }, hint));
}

// A field is { name, label, hint, choices } and attributes of its input. `act(values)` gets those that are not empty.
export function ask(question) {
  const { title, text, fields = [], verb } = (asked = question);
  update(byId("ask-title"), title);
  update(byId("ask-text"), text);
  byId("ask-fields").replaceChildren(...fields.filter(Boolean).map(field));
  update(byId("ask-go"), verb);
  say(byId("ask-message"));
  form.ariaBusy = false;
  dialog.showModal();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const question = asked;
  const values = [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
  form.ariaBusy = true;
  say(byId("ask-message"));
  const failure = await question.act(Object.fromEntries(values)).then(() => undefined, (error) => error);
  if (asked !== question) return;
  form.ariaBusy = false;
  say(byId("ask-message"), failure);
  if (!failure) dialog.close();
  else if (!dialog.open) dialog.showModal();
});

byId("ask-back").addEventListener("click", () => dialog.close());
