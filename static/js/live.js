// Pages that follow an event stream: the connection's state, and the log.
(() => {
  const maxLogLines = 500;
  const silenceLimit = 45_000; // three missed keep-alives
  const offline = (lost) => { document.getElementById("offline").hidden = !lost; };
  let watchdog;

  // A connection can die without being closed. Ending the read reconnects.
  function heard({ detail: { connection } }) {
    offline(false);
    clearTimeout(watchdog);
    watchdog = setTimeout(() => connection.reader?.cancel(), silenceLimit);
  }
  document.addEventListener("htmx:sse:after:connection", heard);
  document.addEventListener("htmx:sse:after:message", heard);
  document.addEventListener("htmx:sse:error", ({ detail }) => {
    if (detail.status === 401) location.reload();
    else offline(true);
  });
  document.addEventListener("signed-out", () => location.reload());
  document.addEventListener("moved", ({ detail }) => {
    htmx.ajax("GET", detail.data, { target: document.body, swap: "innerHTML show:top", replace: "true" });
  });

  // A log that someone has scrolled up in stays where it is.
  let scrolledUp;
  document.addEventListener("htmx:before:swap", () => {
    const log = document.getElementById("log");
    scrolledUp = log && log.scrollHeight - log.scrollTop - log.clientHeight > 24 ? log : null;
  });

  function tendLog() {
    const log = document.getElementById("log");
    if (!log) return;
    while (log.childElementCount > maxLogLines) log.firstElementChild.remove();
    for (const time of log.querySelectorAll("time:not([data-local])")) {
      time.textContent = new Date(time.dateTime).toLocaleTimeString("en-GB");
      time.dataset.local = "";
    }
    if (log !== scrolledUp) log.scrollTop = log.scrollHeight;
  }
  document.addEventListener("htmx:after:settle", tendLog);
  document.addEventListener("DOMContentLoaded", tendLog);
})();
