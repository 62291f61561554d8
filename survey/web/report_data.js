// The survey's data, which is stored as columns, and how one row of it is shown.

const survey = JSON.parse(byId("data").textContent);
const { segments, defects, classes } = survey;
const rowsOf = (table) => Array.from(table.id.keys());
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const distance = (metres) => (metres < 1000 ? `${number(metres)} m` : `${number(metres / 1000, 1)} km`);
const chainage = (metres) => {
  const whole = Math.round(metres);
  return `${Math.floor(whole / 1000)}+${String(whole % 1000).padStart(3, "0")}`;
};
const span = (row) => `${chainage(segments.start_m[row])} to ${chainage(segments.end_m[row])}`;
const seenShare = (row) => `${number(100 * segments.surveyed_share[row])}%`;
const segmentOf = (row) => (defects.segment[row] ?? 0) - 1;
const unitOf = (kind) => kind.unit.replace("2", "²");

function extent(row) {
  const [length, width] = [defects.length_m[row], defects.width_m[row]];
  return { length, width, area: length * width }[classes[defects.class[row]].extent];
}

function conditionLabel(condition) {
  return element("span", { className: "whole" }, coloured("swatch", survey.conditions[condition]), inWords(condition));
}

function defectFigure(row) {
  const kind = classes[defects.class[row]];
  const [path, segment] = [defects.photo[row], segmentOf(row)];
  const photo = element("img", { alt: path ? "Photo: see the crops folder" : "No photo was kept" });
  if (path) photo.src = survey.photos[path] ? `data:image/jpeg;base64,${survey.photos[path]}` : path;
  const lines = [
    segment < 0 ? "On no listed road" : `${segments.road[segment]}, ${chainage(defects.chainage_m[row])}`,
    `${number(defects.length_m[row], 1)} m along × ${number(defects.width_m[row], 1)} m across`,
    `${defects.latitude[row].toFixed(5)}, ${defects.longitude[row].toFixed(5)} ±${Math.ceil(defects.position_error_m[row])}\u00a0m`,
    `${counted(defects.sightings[row], "sighting")}, ` +
      (defects.accepted[row] ? "accepted" : `confidence ${defects.confidence[row].toFixed(2)}`),
  ];
  const title = element("strong", {}, coloured("dot", kind.colour), `${inWords(kind.name)} #${defects.id[row]}`);
  return element("figure", {}, photo, element("figcaption", {}, title, ...lines.map((line) => element("div", {}, line))));
}

function segmentSummary(row) {
  const found = classes
    .filter((kind) => segments[`${kind.name}_${kind.unit}`][row] > 0)
    .map((kind) => `${inWords(kind.name)}: ${segments[`${kind.name}_count`][row]}, ` +
      `${number(segments[`${kind.name}_${kind.unit}`][row], 1)} ${unitOf(kind)}`);
  const index = segments.damage_index[row] > 0 ? `, index ${number(segments.damage_index[row], 1)}` : "";
  return element(
    "div", {},
    element("strong", {}, `${segments.road[row]}, ${span(row)}`),
    element("div", {}, conditionLabel(segments.condition[row]), index),
    ...[`${seenShare(row)} surveyed`, ...found].map((line) => element("div", {}, line)),
  );
}
