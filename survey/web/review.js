// One defect at a time. A verdict is the number of the accepted class, or one of these.

const UNDECIDED = -2;
const REJECTED = -1;
const actions = new Map();
const decisions = [];
let defects, order, place;

async function ask(path, method = "GET") {
  const reply = await fetch(path, { method });
  if (!reply.ok) throw new Error(await reply.json());
  return reply.json();
}

function tell(message) {
  Object.assign(byId("message"), { textContent: message, hidden: !message });
}

// Keys pressed while one is being saved wait their turn, so each goes to the defect that it was meant for.
let pending = Promise.resolve();
function inTurn(action) {
  pending = pending.then(action).catch((error) =>
    tell(`That was not saved. ${error instanceof TypeError ? "pavecam review has stopped; start it again." : error.message}`));
}

const isOpen = (row) => defects.verdict[row] === UNDECIDED;

async function show(newPlace) {
  place = Math.max(0, Math.min(order.length - 1, newPlace));
  const row = order[place];
  const details = await ask(`defects/${row + 1}`);
  const verdict = defects.verdict[row];
  const kind = defects.classes[verdict >= 0 ? verdict : defects.class[row]];
  const status = verdict >= 0 ? "accepted" : verdict === REJECTED ? "rejected" : "undecided";
  const doubt = isOpen(row) && !defects.confirmed[row] ? ": other frames missed it, so it counts only if you accept it" : "";
  byId("name").replaceChildren(coloured("dot", kind.colour), `${inWords(kind.name)} #${row + 1}`);
  Object.assign(byId("status"), { className: status, textContent: inWords(status) + doubt });
  byId("facts").textContent = [
    `${number(details.length_m, 1)} m along × ${number(details.width_m, 1)} m across`,
    `${counted(details.sightings, "sighting")}, confidence ${details.confidence.toFixed(2)}`,
    details.place.map((degrees) => degrees.toFixed(5)).join(", "),
  ].join("\n");
  const photos = details.boxes.map((box) => `photos/${box}`);
  byId("photo").src = photos[0];
  byId("others").replaceChildren(...photos.map((src) =>
    element("img", { src, alt: "Another sighting", onclick: () => (byId("photo").src = src) })));
  const decided = order.length - order.filter(isOpen).length;
  Object.assign(byId("progress"), { max: order.length, value: decided });
  byId("tally").textContent = `${number(decided)} of ${number(order.length)} decided`;
  tell(decided === order.length ? "Every defect is decided. Finish to update the report." : "");
}

async function store(row, verdict) {
  await ask(`defects/${row + 1}/${verdict}`, "POST");
  defects.verdict[row] = verdict;
}

async function decide(verdict) {
  const before = { place, verdict: defects.verdict[order[place]] };
  await store(order[place], verdict);
  decisions.push(before);
  await show(place + 1);
}

async function undo() {
  const last = decisions.at(-1) ?? { place, verdict: UNDECIDED };
  await store(order[last.place], last.verdict);
  decisions.pop();
  await show(last.place);
}

function nextOpen(from) {
  const later = order.findIndex((row, index) => index >= from && isOpen(row));
  return later < 0 ? Math.max(0, order.findIndex(isOpen)) : later;
}

function addKey(panel, key, shown, label, action) {
  actions.set(key, action);
  const mark = shown ? [element("kbd", {}, shown)] : [];
  byId(panel).append(element("button", { onclick: () => inTurn(action) }, ...mark, ...label));
}

async function start() {
  defects = await ask("defects");
  order = [...defects.class.keys()].sort((a, b) => defects.confirmed[b] - defects.confirmed[a]);
  const shownClass = (row) => (defects.verdict[row] >= 0 ? defects.verdict[row] : defects.class[row]);
  addKey("decisions", "a", "A", ["Accept"], () => decide(shownClass(order[place])));
  addKey("decisions", "r", "R", ["Reject"], () => decide(REJECTED));
  addKey("decisions", "u", "U", ["Undo"], undo);
  defects.classes.forEach((kind, classId) =>
    addKey("labels", `${classId + 1}`, classId < 9 && `${classId + 1}`, [coloured("dot", kind.colour), inWords(kind.name)], () => decide(classId)));
  addKey("moves", "arrowleft", "←", ["Back"], () => show(place - 1));
  addKey("moves", "arrowright", "→", ["Skip"], () => show(place + 1));
  addKey("moves", "n", "N", ["Next undecided"], () => show(nextOpen(place + 1)));
  await show(nextOpen(0));
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  // A key held down must not decide defects unseen, and Ctrl-R must reload.
  if (event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !key.startsWith("arrow"))) return;
  inTurn(() => actions.get(key)?.());
});

byId("finish").onclick = () => inTurn(async () => {
  await ask("finish", "POST");
  actions.clear();
  byId("work").hidden = byId("finish").hidden = true;
  tell("Finished. The terminal says when the report is updated, and this page can be closed.");
});

inTurn(start);
