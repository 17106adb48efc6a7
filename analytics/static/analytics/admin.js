// The small behaviours of Atlas's admin pages, each switched on by a data attribute.

document.addEventListener("change", ({ target }) => {
  // A date that is being typed passes through years such as 0002.
  const isUnfinished = target.type === "date" && target.value && target.value < "2000";
  const form = target.closest("form[data-submit-on-change]");
  if (!form || isUnfinished) return;
  // Dates that only show a preset such as "7 days" must not freeze it when another filter changes.
  const shown = target.type === "date" ? [] : [...form.querySelectorAll("[data-dates-of-preset] input")];
  const address = new URLSearchParams(new FormData(form));
  for (const input of shown) address.delete(input.name);
  location.search = address;
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    target.closest("form[data-submit-on-control-enter]")?.requestSubmit();
    return;
  }
  // A held key would label turns that nobody has read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select, textarea")) return;
  document.querySelector(`.at [data-key="${CSS.escape(key.toLowerCase())}"]`)?.click();
});

document.addEventListener("DOMContentLoaded", () => {
  for (const chat of document.querySelectorAll(".at-chat")) chat.scrollTop = chat.scrollHeight;
  const result = document.querySelector("#decision, #strategy-a");
  if (result && result.getBoundingClientRect().top > innerHeight * 0.8) result.scrollIntoView();
});

// htmx swaps nothing when a request fails, which would look like a click that was ignored.
for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(failure, ({ detail }) => {
    const card = detail.elt.closest(".at-card");
    if (!card) return;
    const note = Object.assign(document.createElement("p"), { className: "at-note", role: "alert" });
    note.dataset.tone = "bad";
    note.textContent = `That did not work (${detail.xhr.status || "no connection"}). Reload the page and try again.`;
    card.append(note);
  });
}
