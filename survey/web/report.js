// The report's totals, lists and filters.

const STRETCHES_A_PAGE = 20;
const DEFECTS_A_PAGE = 20;
const state = { hiddenClasses: new Set(), road: "", segment: null, stretches: STRETCHES_A_PAGE, defects: DEFECTS_A_PAGE };
const ranked = rowsOf(segments).filter((row) => segments.rank[row]).sort((a, b) => segments.rank[a] - segments.rank[b]);
const rankOf = (row) => segments.rank[segmentOf(row)] ?? segments.id.length + 1;
const worstFirst = rowsOf(defects).sort((a, b) => rankOf(a) - rankOf(b));
const map = makeMap(chooseSegment);

function showHeader() {
  if (survey.title) document.title = byId("title").textContent = survey.title;
  const days = survey.drives.flatMap((drive) => drive.times).map((time) => time.slice(0, 10)).sort();
  const when = days.length ? `Driven ${[...new Set([days[0], days.at(-1)])].join(" to ")}` : "Date unknown";
  byId("subtitle").textContent = [when, counted(survey.drives.length, "drive"), `${number(survey.segment_m)} m segments`].join(" · ");
  byId("made").textContent = `Made on ${survey.made} with pavecam ${survey.version}.`;
  byId("notes").hidden = !survey.notes.length;
  const notes = survey.notes.map((note) => element("p", {}, note));
  const folded = element("details", {}, element("summary", {}, `${notes.length} notes on the drives`));
  if (notes.length > 3) folded.append(...notes);
  byId("notes").append(...(notes.length > 3 ? [folded] : notes));
  addEventListener("beforeprint", () => (folded.open = true));
}

function showTotals() {
  const card = (label, value, detail) =>
    element("div", { className: "card" }, label, element("strong", {}, value), element("span", { className: "soft" }, detail));
  const length = sum(rowsOf(segments), (row) => segments.length_m[row]);
  const seen = sum(rowsOf(segments), (row) => segments.length_m[row] * segments.surveyed_share[row]);
  const accepted = sum(worstFirst, (row) => defects.accepted[row]);
  byId("totals").append(
    card("Road surveyed", distance(seen), length ? `${Math.floor((100 * seen) / length)}% of ${distance(length)}` : "no positions"),
    card("Defects", number(defects.id.length), accepted ? `${number(accepted)} accepted in review` : "not reviewed"),
    ...classes.map((kind, classId) => {
      const rows = worstFirst.filter((row) => defects.class[row] === classId);
      const label = element("span", {}, coloured("dot", kind.colour), inWords(kind.name));
      const total = sum(rows, extent);
      return card(label, number(rows.length), rows.length ? `about ${number(total, total < 10 ? 1 : 0)} ${unitOf(kind)}` : "none found");
    }),
  );
  for (const [condition, colour] of Object.entries(survey.conditions)) {
    const metres = sum(rowsOf(segments), (row) => (segments.condition[row] === condition) * segments.length_m[row]);
    if (!metres) continue;
    const share = coloured("", colour);
    share.style.flex = metres;
    byId("bar").append(share);
    byId("legend").append(element("span", {}, conditionLabel(condition), " ", element("span", { className: "soft" }, distance(metres))));
  }
}

function clickable(target, action) {
  return Object.assign(target, { tabIndex: 0, onclick: action, onkeydown: (event) => event.key === "Enter" && action() });
}

function showStretches() {
  const rows = ranked.filter(onChosenRoad);
  const cell = (className, ...content) => element("td", { className }, ...content);
  byId("worst").replaceChildren(...rows.slice(0, state.stretches).map((row) => clickable(
    element(
      "tr", { className: row === state.segment ? "chosen" : "" },
      cell("soft", segments.rank[row]),
      cell("", segments.road[row], element("small", {}, span(row))),
      cell("", conditionLabel(segments.condition[row])),
      cell("number", element("strong", {}, number(segments.damage_index[row], 1))),
      cell("number", segments.defects[row]),
      cell("number wide", seenShare(row)),
    ),
    () => {
      chooseSegment(row === state.segment ? null : row);
      map.goToSegment(state.segment);
    },
  )));
  byId("more-worst").hidden = rows.length <= state.stretches;
  byId("worst-count").textContent = rows.length
    ? `${number(Math.min(rows.length, state.stretches))} of ${counted(rows.length, "segment")} with damage.`
    : "No segment has damage to rank.";
}

function onChosenRoad(segment) {
  return !state.road || (segments.road[segment] ?? "").toLowerCase().includes(state.road);
}

function showDefects() {
  const [least, acceptedOnly] = [byId("confidence").valueAsNumber, byId("accepted").checked];
  const filtered = worstFirst.filter((row) =>
    !state.hiddenClasses.has(defects.class[row]) && defects.confidence[row] >= least &&
    (!acceptedOnly || defects.accepted[row]) && onChosenRoad(segmentOf(row)));
  const rows = state.segment === null ? filtered : filtered.filter((row) => segmentOf(row) === state.segment);
  const page = rows.slice(0, state.defects);
  map.showDefects(filtered);
  byId("gallery").replaceChildren(...page.map((row) => clickable(defectFigure(row), () => map.goToDefect(row))));
  byId("least-confidence").value = least.toFixed(2);
  byId("more-defects").hidden = page.length === rows.length;
  const chosen = rows.length < worstFirst.length ? ` that match the filters, out of ${number(worstFirst.length)}` : "";
  byId("shown").textContent = `${number(page.length)} of ${counted(rows.length, "defect")}${chosen}, worst stretches first.`;
}

function chooseSegment(row) {
  state.segment = row;
  byId("stretch").hidden = row === null;
  if (row !== null) byId("stretch").textContent = `Only ${segments.road[row]}, ${span(row)} ×`;
  refilter();
}

function refilter() {
  Object.assign(state, { defects: DEFECTS_A_PAGE, road: byId("road").value.trim().toLowerCase() });
  showStretches();
  showDefects();
}

function connectFilters() {
  byId("classes").append(...classes.map((kind, classId) => {
    const box = element("input", { type: "checkbox", checked: true });
    box.oninput = () => state.hiddenClasses[box.checked ? "delete" : "add"](classId);
    return element("label", {}, box, coloured("dot", kind.colour), inWords(kind.name));
  }));
  byId("filters").oninput = refilter;
  byId("stretch").onclick = () => chooseSegment(null);
  byId("print").onclick = () => print();
  byId("more-worst").onclick = () => {
    state.stretches += STRETCHES_A_PAGE;
    showStretches();
  };
  byId("more-defects").onclick = () => {
    state.defects += 2 * DEFECTS_A_PAGE;
    showDefects();
  };
}

function showMethod() {
  const points = classes.map((kind) => {
    const name = inWords(kind.name).toLowerCase();
    return kind.points_each ? `${kind.points_each} for each ${name}` : `${kind.points_per_unit} for each ${unitOf(kind)} of ${name}`;
  });
  const bands = Object.entries(survey.bands).map(([name, from]) => `${name} ${from ? "from" : "above"} ${from}`);
  byId("index-rule").textContent = `The index is points for each 100 m surveyed: ${points.join(", ")}. Damage is ${bands.join(", ")}.`;
  byId("coverage-rule").textContent =
    `Roads and chainage (km+m) follow ${survey.roads ?? "the driven track"}. Only the lane driven is surveyed. A dashed ` +
    `segment was seen for under ${100 * survey.surveyed_share}% of its length, and nothing is known of an unsurveyed one.`;
  byId("left-out").textContent =
    `Left out: ${number(survey.unconfirmed)} that other frames did not confirm, and ${number(survey.rejected)} rejected in review.`;
  for (const drive of survey.drives) {
    const { camera, times } = drive;
    const facts = {
      drive: `${drive.name}: ${drive.sources.join(", ")}${drive.source_count > drive.sources.length ? ", …" : ""}`,
      "time, UTC": times.map((time) => time.slice(0, 19).replace("T", " ")).join(" to ") || "unknown",
      analysed: `${counted(drive.frames, "frame")}, ${counted(drive.boxes, "detection")}`,
      camera: `${drive.calibrated ? "From its file" : "Assumed"}: ${number(camera.height_m, 2)} m high, pitch ` +
        `${number(camera.pitch_deg, 1)}°, yaw ${number(camera.yaw_deg, 1)}°, clock offset ${camera.clock_offset_s} s`,
      detector: `${drive.backend}, ${drive.precision}`,
      thresholds: Object.entries(drive.thresholds).map(([name, least]) => `${name.replaceAll("_", " ")} ${least.toFixed(2)}`).join(", "),
      ...drive.model,
    };
    const terms = Object.entries(facts).flatMap(([name, fact]) => [element("dt", {}, inWords(name)), element("dd", {}, fact)]);
    byId("provenance").append(element("dl", {}, ...terms));
  }
}

showHeader();
showTotals();
connectFilters();
refilter();
showMethod();
