// What every page needs: copy buttons, local times, banners and focus.
(() => {
  const byID = (id) => document.getElementById(id);

  async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // Plain HTTP away from loopback has no clipboard API.
    const focused = document.activeElement;
    const holder = Object.assign(document.createElement("textarea"), { value: text, className: "unseen" });
    focused.after(holder);
    holder.select();
    document.execCommand("copy");
    holder.remove();
    focused.focus();
  }

  function unfold(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  function showProblems() {
    document.querySelectorAll(".problem").forEach(unfold);
    byID("problems")?.focus();
  }

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("#problems a");
    const field = link && byID(link.hash.slice(1));
    if (field) {
      event.preventDefault();
      unfold(field);
      field.focus();
    }
    event.target.closest("[data-dismiss]")?.closest(".note").remove();

    const button = event.target.closest("[data-copy]");
    if (button) {
      await copy(button.dataset.copy);
      button.dataset.copied = "";
      byID("announcer").textContent = "Copied.";
      setTimeout(() => {
        delete button.dataset.copied;
        byID("announcer").textContent = "";
      }, 1500);
    }
  });

  // A key file travels as text, as a pasted one does. The server refuses one that is cut off here.
  document.addEventListener("change", async ({ target }) => {
    const file = target.dataset?.readInto && target.files[0];
    if (file) byID(target.dataset.readInto).value = await file.slice(0, 20 * 1024).text();
  });

  // The server knows only UTC.
  document.addEventListener("mouseover", ({ target }) => {
    if (target.matches?.("time[datetime]")) {
      target.title = new Date(target.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
    }
  });

  document.addEventListener("htmx:error", ({ detail }) => {
    if (detail.ctx && !detail.ctx.response) byID("offline").hidden = false;
  });
  document.addEventListener("htmx:before:response", () => { byID("offline").hidden = true; });
  document.addEventListener("submit", () => byID("flash").replaceChildren(), true);

  // The server never sends a secret back, so a refused form gets it from here.
  document.addEventListener("htmx:after:settle", ({ detail: { task } }) => {
    for (const old of task.sourceElement?.querySelectorAll("[data-keep]") ?? []) {
      if (byID(old.id) && byID("problems")) byID(old.id).value = old.value;
    }
  });

  // A swapped-in page is announced as a loaded one would be.
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.response?.status === 422) showProblems();
    else if (ctx.request.headers["HX-Request-Type"] === "full" && document.activeElement === document.body) {
      byID("main").focus({ preventScroll: true });
    }
  });
  document.addEventListener("DOMContentLoaded", showProblems);

  // On a phone the menu and the tabs scroll sideways, and a new page would start them at the left.
  const placed = new WeakSet();
  function showCurrentLinks() {
    for (const link of document.querySelectorAll("nav > [aria-current]")) {
      if (placed.has(link)) continue;
      placed.add(link);
      const nav = link.parentElement, own = link.getBoundingClientRect(), frame = nav.getBoundingClientRect();
      if (own.right > frame.right) nav.scrollLeft += own.left - frame.left - (frame.width - own.width) / 2;
    }
  }
  document.addEventListener("htmx:after:settle", showCurrentLinks);
  document.addEventListener("DOMContentLoaded", showCurrentLinks);
})();
