// The map: every segment, and the defects in view once they are few enough to tell apart.

const MOST_MARKERS = 1500;
const MARKER_ZOOM = 14;

function makeMap(chooseSegment) {
  const map = L.map("map", { renderer: L.canvas({ tolerance: 4 }), maxZoom: 22, zoomSnap: 0.25, scrollWheelZoom: false });
  map.attributionControl.setPrefix("Leaflet");
  map.once("focus click", () => map.scrollWheelZoom.enable());
  L.control.scale({ imperial: false }).addTo(map);
  const hint = Object.assign(L.control({ position: "topright" }), { onAdd: () => element("div", { id: "map-hint" }) });
  hint.addTo(map);

  const surveyed = rowsOf(segments).filter((row) => segments.damage_index[row] !== null);
  const points = (surveyed.length ? surveyed : rowsOf(segments)).flatMap((row) => survey.lines[row]);
  const home = points.length ? points : rowsOf(defects).map((row) => [defects.latitude[row], defects.longitude[row]]);
  const fit = (places) => map.fitBounds(places, { padding: [28, 28], maxZoom: 20, animate: false });
  if (home.length) fit(home);
  else map.fitWorld();

  // The worst are drawn last, so that they stay visible from afar.
  const weight = map.getZoom() > 16 ? 14 : 6;
  for (const row of rowsOf(segments).sort((a, b) => (segments.damage_index[a] ?? -1) - (segments.damage_index[b] ?? -1))) {
    const unseen = segments.damage_index[row] === null;
    L.polyline(survey.lines[row], {
      color: survey.conditions[segments.condition[row]],
      weight: unseen ? 3 : weight,
      lineCap: weight > 6 || segments.surveyed_share[row] < survey.surveyed_share ? "butt" : "round",
      dashArray: segments.surveyed_share[row] < survey.surveyed_share ? "7 4" : null,
    })
      .on("click", (event) => {
        chooseSegment(row);
        map.openPopup(segmentSummary(row), event.latlng);
      })
      .addTo(map);
  }

  const markers = L.layerGroup().addTo(map);
  const placeOf = (row) => [defects.latitude[row], defects.longitude[row]];
  let shown = [];
  let errorRing = null;

  function openDefect(row) {
    map.openPopup(defectFigure(row), placeOf(row), { minWidth: 240 });
    errorRing = L.circle(placeOf(row), { radius: defects.position_error_m[row], weight: 1, interactive: false }).addTo(map);
  }

  function drawMarkers() {
    const view = map.getBounds();
    const [south, north, west, east] = [view.getSouth(), view.getNorth(), view.getWest(), view.getEast()];
    const { latitude, longitude } = defects;
    const inView = shown.filter((row) =>
      south < latitude[row] && latitude[row] < north && west < longitude[row] && longitude[row] < east);
    const crowded = inView.length > (map.getZoom() < MARKER_ZOOM ? MOST_MARKERS / 30 : MOST_MARKERS);
    markers.clearLayers();
    for (const row of crowded ? [] : inView) {
      const fillColor = classes[defects.class[row]].colour;
      L.circleMarker(placeOf(row), { radius: weight > 6 ? 4.5 : 3.5, color: "#fff", weight: 1.2, fillColor, fillOpacity: 1 })
        .on("click", () => openDefect(row))
        .addTo(markers);
    }
    byId("map-hint").hidden = !crowded && home.length > 0;
    byId("map-hint").textContent = crowded ? `Zoom in to see ${counted(inView.length, "defect")}` : "No positions";
  }

  map.on("moveend", drawMarkers).on("popupclose", () => errorRing?.remove());

  let streets = null;
  byId("show-streets").onchange = byId("tiles").onchange = () => {
    streets?.remove();
    if (!byId("show-streets").checked) return;
    const address = byId("tiles");
    const attribution = address.value === address.defaultValue ? "© OpenStreetMap contributors" : "";
    streets = L.tileLayer(address.value, { attribution, maxZoom: 22, maxNativeZoom: 19, opacity: 0.7 }).addTo(map);
  };

  // Paper has another width than the screen, and the browser prints before the map would notice.
  function resize(width, height) {
    const view = map.getBounds().pad(-0.06);
    Object.assign(byId("map").style, { width, height });
    map.invalidateSize({ animate: false }).fitBounds(view, { animate: false });
  }
  addEventListener("beforeprint", () => resize("180mm", "100mm"));
  addEventListener("afterprint", () => resize("", ""));

  const reveal = () => byId("map").scrollIntoView({ block: "nearest" });
  return {
    showDefects(rows) {
      shown = rows;
      drawMarkers();
    },
    goToSegment(row) {
      map.closePopup();
      fit(row === null ? home : survey.lines[row]);
      if (row !== null) reveal();
    },
    goToDefect(row) {
      map.setView(placeOf(row), Math.max(map.getZoom(), 19), { animate: false });
      openDefect(row);
      reveal();
    },
  };
}
