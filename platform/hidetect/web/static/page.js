// Submitted text reaches the page only as text nodes, never as markup.
const element = (id) => document.getElementById(id);
const say = (id, text) => (element(id).textContent = text);
const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;

const VERDICTS = {
  human: "No clear sign of AI writing",
  ai: "Likely written by AI",
  mixed: "Parts are likely written by AI",
  unknown: "This text cannot be judged",
};
const REASONS = {
  too_short: "It is too short. A verdict needs at least 30 words.",
  not_english: "It does not seem to be English, the only language that this detector knows.",
  not_prose: "It does not seem to be prose. Code, tables and lists of data cannot be judged.",
};
const STAGES = { coarse: "The quick first stage", subdivision: "The closer second stage" };

let latest = new AbortController();
let waitingForKey = null; // a file that was refused for want of the key

async function call(path, signal, options = {}) {
  const key = element("key").value.trim();
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers, signal }).catch(() => {
    throw new Error("The server cannot be reached. Check the connection and try again.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) {
    element("key-row").hidden = false;
    element("key").focus();
    const message = key ? "That API key is wrong." : "This server needs its API key. Type it and press Enter.";
    throw Object.assign(new Error(message), { needsKey: true });
  }
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server cannot answer now (${response.status}). Try again shortly.`);
}

async function check(file) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  const text = element("text").value;
  waitingForKey = null;
  element("result").hidden = true;
  say("error", "");
  say("status", "Checking…");
  try {
    if (!file && !text.trim()) throw new Error("Paste some text first, or choose a file.");
    const model = await call("v1/model", signal);
    const answer = await (file ? sendFile(file, model.limits, signal) : sendText(text, signal));
    show(answer, model, answer.text ?? text, file?.name ?? "Your text");
  } catch (error) {
    if (signal.aborted) return;
    if (error.needsKey) waitingForKey = file;
    say("error", error.message);
  }
  say("status", "");
}

function sendText(text, signal) {
  const headers = { "Content-Type": "application/json" };
  return call("v1/detect", signal, { method: "POST", headers, body: JSON.stringify({ text }) });
}

function sendFile(file, limits, signal) {
  if (file.size > limits.body_bytes) {
    throw new Error(`That file is over the limit of ${limits.body_bytes / 1e6} MB.`);
  }
  const body = new FormData();
  body.append("file", file);
  return call("v1/detect/file", signal, { method: "POST", body });
}

function show(answer, model, text, source) {
  const [result] = answer.results;
  const judged = result.verdict !== "unknown";
  say("verdict", VERDICTS[result.verdict]);
  say("meaning", meaning(result));
  say("rate", judged ? errorRate(result, model) : "");
  // Two decimals, without rounding a score to a certainty.
  say("score", Math.min(0.99, Math.max(0.01, result.score)).toFixed(2));
  say("stage", STAGES[result.stage]);
  say("model", answer.model);
  say("source", result.spans.length ? `${source}, with the passages in doubt highlighted` : source);
  element("facts").hidden = !judged;
  element("passages").replaceChildren(highlight(text, result.spans));
  element("result").className = result.verdict;
  element("result").hidden = false;
  element("verdict").focus({ preventScroll: true });
  element("result").scrollIntoView();
}

function meaning({ verdict, reason, ai_fraction }) {
  if (verdict === "unknown") return REASONS[reason] ?? "";
  if (verdict === "human") return "Nothing in it reads enough like AI writing to be flagged.";
  return `About ${percent(ai_fraction)} of it reads like AI writing.`;
}

function errorRate({ verdict }, { fpr, flag_rates: rates, calibration_texts }) {
  if (!calibration_texts) return "This detector is not calibrated, so how often it flags people is unknown.";
  if (verdict === "human") {
    const setting = `The detector is set so that at least ${100 - Number((100 * fpr).toPrecision(2))}% of people's texts get this verdict.`;
    return rates ? `${setting} In its tests, ${percent(1 - rates.ai)} of AI texts were not flagged either.` : setting;
  }
  const setting = `People's texts get flagged too: the detector is set to flag at most ${percent(fpr)} of them.`;
  const measured = rates ? ` In its tests it flagged ${percent(rates.human)}.` : "";
  return `${setting}${measured} On writing unlike what it was calibrated on, it may flag more.`;
}

function highlight(text, spans) {
  // Spans count code points, where JavaScript's own offsets count an emoji twice.
  const characters = Array.from(text);
  const between = (start, end) => characters.slice(start, end).join("");
  const marked = document.createDocumentFragment();
  let done = 0;
  for (const { start, end } of spans) {
    const mark = Object.assign(document.createElement("mark"), { textContent: between(start, end) });
    marked.append(between(done, start), mark);
    done = end;
  }
  marked.append(between(done));
  return marked;
}

element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  check(waitingForKey);
});
element("text").addEventListener("input", () => (waitingForKey = null));
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element("form").requestSubmit();
});
element("choose").addEventListener("click", () => element("file").click());
element("file").addEventListener("change", ({ target }) => {
  if (target.files.length) check(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") check(event.dataTransfer.files[0]);
  });
}
