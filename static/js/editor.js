// The cluster editor is redrawn by the server while a person types in it.
(() => {
  const editor = () => document.getElementById("editor");
  const fields = () => [...editor().querySelectorAll("input[id]:not([type=file]), select[id], textarea[id]")];
  const ticks = (field) => field.type === "checkbox" || field.type === "radio";
  const current = (field) => (ticks(field) ? field.checked : field.value);
  const fromEditor = (ctx) => ctx?.request.method === "POST" && ctx.sourceElement.closest("#editor");

  function drawn(field) {
    if (ticks(field)) return field.defaultChecked;
    if (field.options) return (field.querySelector("[selected]") ?? field.options[0]).value;
    return field.defaultValue;
  }

  let timer;
  function previewSoon() {
    clearTimeout(timer);
    timer = setTimeout(() => editor() && htmx.trigger("#previewer", "preview"), 250);
  }
  document.addEventListener("input", ({ target }) => target.closest("#editor") && !target.files && previewSoon());
  document.addEventListener("submit", () => clearTimeout(timer), true);

  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (fromEditor(ctx)) ctx.sent = new Map(fields().map((field) => [field, current(field)]));
  });

  // What was typed while the request was under way outranks the answer.
  document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
    if (!ctx.sent) return;
    const changed = [...ctx.sent].filter(([field, value]) => current(field) !== value);
    ctx.typed = new Map(changed.map(([field]) => [field, current(field)]));
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (!ctx.typed || ctx.hx.retarget || !editor()) return;
    for (const field of fields()) {
      const wanted = ctx.typed.get(field) ?? drawn(field);
      if (current(field) !== wanted) field[ticks(field) ? "checked" : "value"] = wanted;
    }
    if (ctx.typed.size > 0) previewSoon();
  });
})();
