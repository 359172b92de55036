eachChart("timeline", (root, data) => {
  if (!data.cores.length) return add(root, "p", "No core ran a copy, an Mmad or a vector function.");
  const LEFT = 104, RIGHT = 12, TOP = 24, ROW = 26, FIELDS = 5, US = 1e4;
  const controls = add(root, "div", "", "controls");
  const choice = add(controls, "select");
  choice.ariaLabel = "AI core";
  for (const core of data.cores) add(choice, "option", core.name);
  const anyCut = data.cores.some((core) => core.cut);
  const button = (text, action) => add(controls, "button", text).addEventListener("click", action);
  button("Zoom in", () => zoom(0.5));
  button("Zoom out", () => zoom(2));
  button("Earlier", () => pan(-0.5));
  button("Later", () => pan(0.5));
  button("Whole task", () => view(0, data.task));
  if (anyCut) button("Recorded part", fit);
  const shown = add(controls, "output");
  const canvas = add(root, "canvas"), reading = add(root, "p", "", "reading");

  const legend = add(root, "p", "", "note");
  function key(name, className = "") {
    const entry = add(legend, "span", "", "key"), swatch = add(entry, "span", "", `swatch ${className}`);
    entry.append(name);
    return swatch.style;
  }
  const colours = (ink) => data.colours.map((colour) => (colour === "#000000" ? ink : colour)); // the page may be black
  data.phases.forEach((name, index) => (key(name).background = colours("var(--ink)")[index]));
  const held = ({ slices }) => slices.some((value, at) => at % FIELDS === 1 && value);
  if (data.cores.some((core) => core.lanes.some(held))) key("held by the unit flag").background = "var(--rule)";
  if (anyCut) key("not recorded", "hatched");
  const missing = add(root, "p", "", "note");
  add(root, "p", "Drag to move, scroll with Ctrl to zoom, and point at an instruction. An underline marks an L2 miss. Keys: left and "
    + "right move, + and - zoom, Home goes back, up and down choose a pipe, and N and P read its next and previous instruction.", "note");

  // Until the reader moves it, the window fits what each core has. The keyboard has chosen the slice `at` of lane `row`.
  let start = 0, end = data.task, moved = false, row = -1, at = -1;
  const core = () => data.cores[choice.selectedIndex];
  const perUs = () => (widthOf(root) - LEFT - RIGHT) / (end - start);
  const toX = (time) => LEFT + (time - start) * perUs();
  const toTime = (x) => start + (x - LEFT) / perUs();
  const span = ({ slices }, at) => [slices[at] / US, (slices[at] + slices[at + 2]) / US];

  function view(from, length) {
    length = Math.min(data.task, Math.max(0.005, length));
    start = clamp(from, 0, data.task - length);
    end = start + length;
    moved = true;
    draw();
  }

  function zoom(factor, about = (start + end) / 2) {
    view(about - (about - start) * factor, (end - start) * factor);
  }

  function pan(share) {
    view(start + share * (end - start), end - start);
  }

  function fit() {
    const ends = core().lanes.map((lane) => (lane.slices.length ? span(lane, lane.slices.length - FIELDS)[1] : 0));
    view(0, (core().cut && Math.max(...ends)) || data.task);
    moved = false;
  }

  function showCore() {
    const cut = core().cut ? "Only the start of this core's work is in the page. Hatched time was not recorded, and is not idle time. " : "";
    const others = data.left_out ? `${number(data.left_out)} more AI cores are not in the page. ` : "";
    missing.textContent = cut || others ? `${cut}${others}--trace reaches the rest.` : "";
    row = at = -1;
    reading.textContent = "";
    moved ? draw() : fit();
  }

  function draw() {
    const lanes = core().lanes, width = widthOf(root), height = TOP + ROW * lanes.length, scale = perUs();
    const pen = surface(canvas, width, height), { paper, ink, faint, rule } = theme(), fills = colours(ink), unknown = hatching(pen);
    const least = Math.min(90, width / 7) / scale, power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= least);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    pen.textAlign = "center";
    for (let tick = Math.ceil(start / step); tick * step <= end; tick++) {
      const text = number(tick * step, digits), x = toX(tick * step);
      pen.fillStyle = rule;
      pen.fillRect(x, TOP - 4, 1, height);
      pen.fillStyle = faint;
      pen.fillText(text, Math.min(x, width - pen.measureText(text).width / 2), 10);
    }
    pen.textAlign = "right";
    pen.fillText("us", LEFT - 30, 10);
    lanes.forEach(({ name, slices, gap }, index) => {
      const top = TOP + index * ROW + 3;
      const edges = (from, to) => [Math.max(LEFT, LEFT + (from - start) * scale), Math.min(width - RIGHT, LEFT + (to - start) * scale)];
      const bar = (from, to, colour, y = top, tall = ROW - 6) => {
        const [left, right] = edges(from, to);
        pen.fillStyle = colour;
        if (right > left) pen.fillRect(left, y, right - left > 4 ? right - left - 1 : Math.max(0.3, right - left), tall);
      };
      if (gap) {
        bar(...gap, unknown);
        const [left, right] = edges(...gap), middle = (left + right) / 2;
        if (right - left > 100) {
          pen.fillStyle = paper;
          pen.fillRect(middle - 42, top + 3, 84, ROW - 12);
          pen.fillStyle = faint;
          pen.fillText("not recorded", middle + pen.measureText("not recorded").width / 2, top + ROW / 2 - 3);
        }
      }
      for (let at = 0; at < slices.length && slices[at] / US <= end; at += FIELDS) {
        const from = slices[at] / US, begin = from + slices[at + 1] / US;
        const done = from + slices[at + 2] / US;
        if (done < start) continue;
        // Copies overlap in their latency. Each gives way to the next, so that they can be told apart.
        const to = at + FIELDS < slices.length ? Math.min(done, slices[at + FIELDS] / US) : done;
        if (begin > from) bar(from, begin, rule);
        bar(begin, to, fills[data.kinds[slices[at + 3]][3]]);
        if (slices[at + 4]) bar(begin, to, ink, top + ROW - 10, 4);
      }
      pen.fillStyle = ink;
      pen.fillText(name, LEFT - 8, top + ROW / 2 - 3);
      if (index !== row) return;
      pen.fillRect(LEFT - 5, top, 3, ROW - 6);
      const [left, right] = edges(...(at < slices.length ? span(lanes[row], at) : gap));
      if (right >= left) outline(pen, left, top, Math.max(2, right - left), ROW - 6);
    });
    shown.textContent = `${number(start, digits + 1)} to ${number(end, digits + 1)} us`;
  }

  // The gap comes after a lane's last slice.
  function describe(lane, at) {
    if (at >= lane.slices.length) {
      const busy = lane.busy !== null && `busy for ${number(100 * lane.busy)}% of the whole task`;
      return [`${lane.name} is not recorded`, `${number(lane.gap[0], 3)} to ${number(lane.gap[1], 3)} us`, busy];
    }
    const [from, waiting, length, kind, missed] = lane.slices.slice(at, at + FIELDS);
    const [name, phase, source] = data.kinds[kind];
    return [
      name,
      `${lane.name}, ${phase}`,
      `${number(from / US, 3)} to ${number((from + length) / US, 3)} us (${number(length / 10)} ns)`,
      waiting && `held by the unit flag for ${number(waiting / 10)} ns`,
      missed && "missed L2",
      source,
    ];
  }

  // The last slice that has started by then, or -FIELDS.
  function startedBy({ slices, gap }, time) {
    if (gap && time > gap[0]) return slices.length;
    let at = slices.length - FIELDS;
    while (at >= 0 && slices[at] / US > time) at -= FIELDS;
    return at;
  }

  // Chooses a slice, and brings it into the window.
  function choose(newRow, place) {
    row = clamp(newRow, 0, core().lanes.length - 1);
    const lane = core().lanes[row];
    at = clamp(place(lane), 0, lane.slices.length - (lane.gap ? 0 : FIELDS));
    const [from, to] = at < lane.slices.length ? span(lane, at) : lane.gap;
    to <= start || from >= end ? view(from - (end - start) / 2, end - start) : draw();
    return describe(lane, at);
  }

  // The middle of the chosen slice if it is in the window, and otherwise of the window.
  function focus() {
    const lane = core().lanes[row], [from, to] = lane && at < lane.slices.length ? span(lane, at) : [start, end];
    return to > start && from < end ? (Math.max(from, start) + Math.min(to, end)) / 2 : (start + end) / 2;
  }

  function changeLane(down) {
    const time = row < 0 ? start : focus();
    return choose(row + down, (lane) => startedBy(lane, time));
  }

  function next(step) {
    return row < 0 ? changeLane(1) : choose(row, () => at + step * FIELDS);
  }

  explainPointer(canvas, (x, y) => {
    const lane = core().lanes[Math.floor((y - TOP) / ROW)];
    if (!lane || x < LEFT) return null;
    const time = toTime(x), near = 1 / perUs(), at = startedBy(lane, time + near);
    return at >= 0 && (at < lane.slices.length ? span(lane, at) : lane.gap)[1] >= time - near ? describe(lane, at) : null;
  });
  explainKeys(canvas, "Timeline. The note below it gives the keys.", reading, {
    ...arrows((across, down) => (across ? pan(across / 5) : changeLane(down))),
    "+": () => zoom(0.5, focus()),
    "=": () => zoom(0.5, focus()),
    "-": () => zoom(2, focus()),
    Home: fit,
    n: () => next(1),
    p: () => next(-1),
  });
  // The plain wheel is the page's. A pinch on a touchpad comes as Ctrl and the wheel.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) zoom(0.75 ** -clamp(event.deltaY / 100, -1, 1), toTime(Math.max(LEFT, event.offsetX)));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / widthOf(root));
    else return;
    event.preventDefault();
  }, { passive: false });
  let grabbed = 0;
  canvas.addEventListener("pointerdown", (event) => {
    grabbed = toTime(event.offsetX);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) view(start + grabbed - toTime(event.offsetX), end - start);
  });
  choice.addEventListener("change", showCore);
  showCore();
  keepDrawn(root, draw);
});
