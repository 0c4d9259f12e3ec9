// Whatever comes from a person, a document or a tool is set as text, never as markup.
import { WORDS } from "./words.js";

const POLL_MS = 3000;
const $ = (id) => document.getElementById(id);
const randomId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");

let language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");
let me = null;
let messages = []; // the stored history
let waiting = []; // cards that wait for this person
let passing = []; // what is on screen but not in the history: the turn under way, errors, an approver's outcomes
let unsent = null; // a message that may not have arrived, which keeps its id
let busy = false;

function word(key, values = {}) {
  return WORDS[language][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

function button(label, className, onclick) {
  return Object.assign(element("button", className, label), { type: "button", onclick });
}

class Refused extends Error {}

async function call(path, body) {
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Refused((await response.json()).error.message);
  return response;
}

async function* serverSentEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const frames = (pending + piece.value).split("\n\n");
    pending = frames.pop();
    for (const frame of frames) {
      const [, name, data] = frame.match(/^event: (\w+)\ndata: (.*)$/s);
      yield [name, JSON.parse(data)];
    }
  }
}

function cardView(card, { forOther = false, withApprover = false } = {}) {
  const open = waiting.some(({ id }) => id === card.id);
  const title = open ? "card" : withApprover ? "cardWithApprover" : "cardClosed";
  const view = element("div", open ? "card" : "card closed", element("h3", "", word(title)), element("p", "", card.summary));
  if (open) {
    const time = new Date(card.expires_at).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
    const suffix = forOther ? "ForOther" : "";
    const yes = button(word(`approve${suffix}`), "primary", () => decide(card, true));
    const no = button(word(`decline${suffix}`), "", () => decide(card, false));
    view.append(element("div", "actions", yes, no, element("small", "", word("expires", { time }))));
  }
  return view;
}

function citationView({ document: name, section, text }, position) {
  const label = `[${position + 1}] ${[name, section.split(" > ").pop()].filter(Boolean).join(" · ")}`;
  return element("details", "citation", element("summary", "", label), element("blockquote", "", text));
}

function replyView(reply) {
  // The text spells its cards out, for channels that have no buttons. Here they are drawn instead.
  const cards = reply.confirmations.filter(({ summary }) => reply.text.includes(summary));
  const text = cards.length ? reply.text.slice(0, reply.text.indexOf(cards[0].summary)).replace(/#\d+ $/, "") : reply.text;
  const stillOpen = messages.at(-1)?.reply?.confirmations ?? [];
  const sources = reply.sources.map(({ title }) => title).join(" · ");
  return element(
    "div",
    `message assistant ${reply.status}`,
    text.trim() && element("p", "", text.trim()),
    ...cards.map((card) => cardView(card, { withApprover: stillOpen.some((c) => c.id === card.id && c.approver !== me.id) })),
    ...reply.citations.map(citationView),
    sources && element("small", "", word("sources") + sources),
  );
}

function messageView({ role, text, reply, note }) {
  return reply ? replyView(reply) : element("div", `message ${role}`, text && element("p", "", text), note && element("small", "", note));
}

function render() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-word]")) node.textContent = word(node.dataset.word);
  $("sign-in").hidden = Boolean(me);
  $("chat").hidden = $("fresh").hidden = !me;
  if (!me) return;
  $("who").textContent = `${me.name} · ${me.role}`;
  $("text").placeholder = $("text").ariaLabel = word("placeholder");
  $("greeting").textContent = word("greeting", me);
  $("mode").textContent = me.model ? word("model", { name: me.model }) : word("noModel");
  $("suggestions").replaceChildren(...(me.suggestions[language] ?? []).map((text) => button(text, "", () => send(text))));
  $("log").replaceChildren(...[...messages, ...passing].map(messageView));
  const inLog = messages.flatMap(({ reply }) => reply?.confirmations ?? []).map(({ id }) => id);
  const elsewhere = waiting.filter(({ id }) => !inLog.includes(id));
  $("inbox").hidden = !elsewhere.length;
  $("inbox-cards").replaceChildren(...elsewhere.map((card) => cardView(card, { forOther: true })));
  for (const control of document.querySelectorAll("main button, #fresh")) control.disabled = busy;
  $("scroll").scrollTop = $("scroll").scrollHeight;
}

async function refresh() {
  const conversation = sessionStorage.conversation;
  const after = messages.at(-1)?.seq ?? 0;
  const [history, cards] = await Promise.all(
    [`conversations/${conversation}/messages?after=${after}`, "confirmations"].map(async (path) => (await call(path)).json()),
  );
  if (conversation !== sessionStorage.conversation) return false;
  const news = history.messages.filter(({ seq }) => seq > (messages.at(-1)?.seq ?? 0));
  const changed = news.length || JSON.stringify(cards.confirmations) !== JSON.stringify(waiting);
  messages.push(...news);
  waiting = cards.confirmations;
  return changed;
}

async function exclusively(offline, work) {
  if (busy) return;
  busy = true;
  try {
    const outcome = await work();
    await refresh();
    passing = outcome;
  } catch (error) {
    passing = [{ role: "assistant failed", text: error instanceof Refused ? error.message : word(offline) }];
  }
  busy = false;
  render();
  $("text").focus();
}

function send(text) {
  return exclusively("offline", async () => {
    unsent = unsent?.text === text ? unsent : { text, id: randomId() };
    const answer = { role: "assistant", text: "", note: word("working") };
    passing = [{ role: "user", text }, answer];
    $("text").value = "";
    render();
    try {
      const response = await call("messages", { ...unsent, conversation: sessionStorage.conversation, stream: true });
      for await (const [name, data] of serverSentEvents(response)) {
        if (name === "error") throw new Refused(data.message);
        if (name === "reply") unsent = null;
        if (name === "text") answer.text += data.text;
        if (name === "step") answer.note = data.kind === "model" ? word("modelStep") : `${word(data.kind)} ${data.kind === "knowledge" ? "" : data.name}`;
        $("log").lastChild.replaceWith(messageView(answer));
        $("scroll").scrollTop = $("scroll").scrollHeight;
      }
    } finally {
      if (unsent) $("text").value ||= text;
    }
    return [];
  });
}

function decide(card, approve) {
  return exclusively("cardOffline", async () => {
    render();
    const reply = await (await call(`confirmations/${card.id}`, { approve })).json();
    return reply.conversation === sessionStorage.conversation ? [] : [{ reply }];
  });
}

function startConversation() {
  sessionStorage.conversation = `web-${randomId()}`;
  [messages, passing, unsent] = [[], [], null];
}

async function signIn(token) {
  if (token && token !== sessionStorage.token) {
    sessionStorage.token = token;
    startConversation();
  }
  me = null;
  if (sessionStorage.token) {
    try {
      me = await (await call("me")).json();
      await refresh();
    } catch {
      $("sign-in-problem").textContent = word("badToken");
    }
  }
  render();
}

function signInFromLink() {
  // The token rides in the fragment, which no server or proxy logs, and leaves the address bar at once.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  signIn(token);
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim());
};
$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) send($("text").value.trim());
};
$("text").onkeydown = (event) => {
  // Enter also picks a candidate in a Chinese input method, and that must not send.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) {
    event.preventDefault();
    $("composer").requestSubmit();
  }
};
$("fresh").onclick = () => {
  startConversation();
  render();
};
$("language").onclick = () => {
  localStorage.language = language = language === "zh" ? "en" : "zh";
  render();
};
addEventListener("hashchange", signInFromLink);
setInterval(async () => {
  if (me && !busy && !document.hidden && (await refresh().catch(() => false)) && !busy) render();
}, POLL_MS);
signInFromLink();
