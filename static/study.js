// Times each pair, shows the next one at once, and queues answers until the server has them.
// The page is a working form without this script.
(() => {
  "use strict";
  const form = document.getElementById("trial");
  if (!form || !window.fetch || !window.AbortController) return;

  // The second half of a double click must not answer the next pair.
  const DOUBLE_CLICK_MS = 500;
  const TIMEOUT_MS = 20000;
  const LONGEST_PAUSE_MS = 4000;
  const PAIRS_IN_HAND = 5;

  const $ = (id) => document.getElementById(id);
  const address = form.getAttribute("action");
  const buttons = Array.from($("buttons").children);
  const total = $("bar").max;
  const language = document.documentElement.lang;
  const pairs = new Map();
  const queue = [];

  let position = Number(form.elements.position.value);
  let displayed = position;
  // The server knows how long this pair was open before a reload.
  let shownAt = performance.now() - Number(form.dataset.elapsedMs);
  let tabSwitches = 0;
  let isOffline = false;
  let isLeaving = false;
  let lock;

  pairs.set(position, {
    prompt: $("prompt").textContent,
    left: $("left").textContent,
    right: $("right").textContent,
    minimum_ms: Number(form.dataset.minimumMs),
  });

  // Unsent answers outlive a reload wherever the browser allows storage.
  function stored(action, at, value) {
    try {
      return localStorage[action](`${address}#${at}`, value);
    } catch (refused) {
      return null;
    }
  }

  function render() {
    const pair = pairs.get(position);
    if (pair && displayed !== position) {
      displayed = position;
      for (const part of ["prompt", "left", "right"]) $(part).textContent = pair[part];
      $("prompt").hidden = !pair.prompt;
      $("count").textContent = form.dataset.progress
        .replace(/\{number\}/g, position).replace(/\{total\}/g, total);
      form.elements.position.value = position;
      window.scrollTo(0, 0);
      $("question").focus({ preventScroll: true });
      buttons.forEach((button) => { button.disabled = true; });
      clearTimeout(lock);
      lock = setTimeout(() => buttons.forEach((b) => { b.disabled = false; }), DOUBLE_CLICK_MS);
    }
    if (pair && shownAt === null) shownAt = performance.now();
    $("bar").value = position - 1;
    $("pair").hidden = $("buttons").hidden = $("keys").hidden = !pair;
    const status = isOffline ? form.dataset.offline : pair ? "" : form.dataset.saving;
    if ($("status").textContent !== status) $("status").textContent = status;
    if (position > total && !queue.length) leave();
  }

  function leave() {
    if (!isLeaving) location.replace(address);
    isLeaving = true;
  }

  function choose(choice) {
    if (displayed !== position || buttons[0].disabled) return;
    const ms = Math.max(0, Math.round(performance.now() - shownAt));
    const answer = { position, choice, ms, tab_switches: tabSwitches };
    queue.push(answer);
    if (!stored("getItem", position)) stored("setItem", position, JSON.stringify(answer));
    $("warning").hidden = ms >= pairs.get(position).minimum_ms;
    position += 1;
    shownAt = null;
    tabSwitches = 0;
    render();
    send();
    fetchAhead();
  }

  async function ask(path, options) {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
    try {
      const reply = await fetch(address + path, Object.assign({ signal: timeout.signal }, options));
      if (!reply.ok) throw reply;
      return await reply.json();
    } finally {
      clearTimeout(timer);
    }
  }

  // Makes a function that repeats `step` while `isDue()`, one request at a time, through faults.
  function persistently(isDue, step) {
    let isRunning = false;
    return async () => {
      if (isRunning) return;
      isRunning = true;
      for (let pause = 250; isDue() && !isLeaving; ) {
        try {
          await step();
          isOffline = false;
          render();
        } catch (fault) {
          // The run was erased; the page will say so.
          if (fault.status === 404) leave();
          isOffline = true;
          render();
          pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
          await new Promise((wake) => {
            window.ononline = wake;
            setTimeout(wake, pause * (0.5 + Math.random() / 2));
          });
        }
      }
      isRunning = false;
    };
  }

  const send = persistently(() => queue.length, async () => {
    const answers = queue.slice();
    const root = document.documentElement;
    const browser = {
      translated: root.lang !== language || /translated/.test(root.className)
        || Boolean(form.querySelector("font, [_msttexthash]")),
      webdriver: Boolean(navigator.webdriver),
      screen: `${screen.width}x${screen.height}`,
    };
    const reply = await ask("/answers", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ answers, browser }),
      keepalive: true,
    });
    // The server lacks answers that this page took as stored, as after a restored backup.
    if (reply.answered < answers[0].position) return leave();
    while (queue.length && queue[0].position <= reply.answered) {
      stored("removeItem", queue.shift().position);
    }
    if (reply.stored < answers.length && !queue.length) {
      // Another tab was ahead. Go on from its pair, with the time already spent on that.
      const opened = performance.now() - reply.elapsed_ms;
      if (position <= reply.answered) $("warning").hidden = true;
      shownAt = shownAt === null ? opened : Math.min(shownAt, opened);
      position = reply.answered + 1;
      fetchAhead();
    }
  });

  function lastInHand() {
    let last = position - 1;
    while (pairs.has(last + 1)) last += 1;
    return last;
  }

  const fetchAhead = persistently(
    () => lastInHand() < Math.min(total, position + PAIRS_IN_HAND),
    async () => {
      const coming = await ask(`/pairs?after=${lastInHand()}`);
      coming.forEach((pair) => pairs.set(pair.position, pair));
    },
  );

  for (let saved; (saved = stored("getItem", position)); position += 1) {
    const answer = JSON.parse(saved);
    queue.push(answer);
    shownAt += answer.ms;
  }
  for (let at = 1; at < displayed; at += 1) stored("removeItem", at);

  form.addEventListener("submit", (event) => event.preventDefault());
  buttons.forEach((button) => button.addEventListener("click", (event) => {
    if (event.detail < 2) choose(button.value);
  }));
  document.addEventListener("keydown", (event) => {
    const side = { ArrowLeft: "left", ArrowRight: "right" }[event.key];
    const isPlain = !(event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (side && isPlain) {
      event.preventDefault();
      choose(side);
    }
  });
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) tabSwitches += 1;
  });
  window.addEventListener("beforeunload", (event) => {
    if (queue.length && isOffline && !isLeaving) event.preventDefault();
  });

  render();
  send();
  fetchAhead();
})();
