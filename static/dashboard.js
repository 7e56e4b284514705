// The dashboard works without this. It adds refreshing in place, progress and copying.
const REFRESH_MS = 15000;
const REPORT_POLL_MS = 2000;
const byId = (id) => document.getElementById(id);
const parse = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

// The second click of a double click would land on whatever the first one brought there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
});

async function refresh() {
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
    if (!reply.ok) throw new Error(reply.statusText);
    const live = byId("live");
    const fresh = (await parse(reply)).getElementById("live");
    // Without it this is the login form.
    if (!fresh) return location.reload();
    if (fresh.innerHTML !== live.innerHTML) {
      const controls = (part) => [...part.querySelectorAll("a, button")];
      const focused = controls(live).indexOf(document.activeElement);
      live.replaceWith(fresh);
      controls(fresh)[focused]?.focus({ preventScroll: true });
    }
    byId("stale").hidden = true;
  } catch {
    byId("stale").hidden = false;
  }
  setTimeout(refresh, REFRESH_MS);
}

async function downloadReport(form) {
  const button = form.querySelector("button");
  button.disabled = true;
  byId("working").hidden = false;
  try {
    const ask = () => fetch(form.action, { method: "POST", body: new FormData(form) });
    let reply = await ask();
    while (reply.status === 202) {
      await new Promise((wake) => setTimeout(wake, REPORT_POLL_MS));
      reply = await ask();
    }
    if (reply.headers.has("Content-Disposition")) {
      const href = URL.createObjectURL(await reply.blob());
      Object.assign(document.createElement("a"), { href, download: "report.html" }).click();
      reply = await fetch(form.action);
    }
    document.querySelector("main").replaceWith((await parse(reply)).querySelector("main"));
  } catch {
    // The browser's own way of sending it will show what is wrong.
    button.disabled = false;
    form.submit();
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "report") {
    event.preventDefault();
    downloadReport(form);
  }
});

for (const button of document.querySelectorAll("[data-copies]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(byId(button.dataset.copies).value);
    button.textContent = "Copied";
  });
}

if (byId("live")) setTimeout(refresh, REFRESH_MS);
