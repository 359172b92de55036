eachChart("timeline", (root, data) => {
  if (!data.cores.length) return add(root, "p", "No core ran a copy, an Mmad or a vector function.");
  const LEFT = 104, RIGHT = 12, TOP = 24, ROW = 26, FIELDS = 5, US = 1e4, WAITING = "#d9d9d9";
  const controls = add(root, "div", "", "controls");
  const choice = add(controls, "select");
  choice.ariaLabel = "AI core";
  for (const core of data.cores) add(choice, "option", core.name);
  const buttons = ["Zoom in", "Zoom out", "Whole task"].map((text) => add(controls, "button", text));
  const shown = add(controls, "output");
  const canvas = add(root, "canvas");
  const legend = add(root, "p", "", "note");
  [...data.phases, "held by the unit flag"].forEach((name, index) => {
    if (index === data.phases.length && !data.cores[0].lanes.some(({ slices }) => slices.some((v, i) => i % FIELDS === 1 && v))) return;
    add(legend, "span", "", "swatch").style.background = index < data.phases.length ? data.colours[index] : WAITING;
    add(legend, "span", name);
  });
  const help = add(root, "p", "", "note");

  let start = 0, end = data.task;
  const core = () => data.cores[choice.selectedIndex];
  const perUs = () => (widthOf(root) - LEFT - RIGHT) / (end - start);
  const toX = (time) => LEFT + (time - start) * perUs();
  const toTime = (x) => start + (x - LEFT) / perUs();

  function view(from, length) {
    length = Math.min(data.task, Math.max(0.005, length));
    start = Math.max(0, Math.min(from, data.task - length));
    end = start + length;
    draw();
  }

  function zoom(factor, about = (start + end) / 2) {
    view(about - (about - start) * factor, (end - start) * factor);
  }

  function reset() {
    const kept = Math.max(...core().lanes.map(({ slices }) => slices.at(-FIELDS) + slices.at(2 - FIELDS))) / US;
    const cut = core().cut ? ` Only this core's first ${number(kept)} us are in the page; --trace reaches the rest.` : "";
    help.textContent = `Scroll to zoom, drag to move, and point at an instruction. A dark edge marks an L2 miss.${cut}`;
    view(0, core().cut ? kept : data.task);
  }

  function draw() {
    const lanes = core().lanes, width = widthOf(root), height = TOP + ROW * lanes.length, scale = perUs();
    const pen = surface(canvas, width, height);
    const least = 90 / scale, power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= least);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    pen.textAlign = "center";
    for (let tick = Math.ceil(start / step); tick * step <= end; tick++) {
      pen.fillStyle = "#e6e6e6";
      pen.fillRect(toX(tick * step), TOP - 4, 1, height);
      pen.fillStyle = "#555";
      pen.fillText(number(tick * step, digits), toX(tick * step), 10);
    }
    pen.textAlign = "right";
    pen.fillText("us", LEFT - 30, 10);
    lanes.forEach(({ name, slices }, row) => {
      const top = TOP + row * ROW + 3;
      const bar = (from, to, colour, y = top, tall = ROW - 6) => {
        const left = Math.max(LEFT, LEFT + (from - start) * scale), right = Math.min(width - RIGHT, LEFT + (to - start) * scale);
        pen.fillStyle = colour;
        if (right > left) pen.fillRect(left, y, right - left > 4 ? right - left - 1 : Math.max(0.3, right - left), tall);
      };
      for (let at = 0; at < slices.length && slices[at] / US <= end; at += FIELDS) {
        const from = slices[at] / US, begin = from + slices[at + 1] / US;
        const done = from + slices[at + 2] / US;
        if (done < start) continue;
        // Copies overlap in their latency. Each gives way to the next, so that they can be told apart.
        const to = at + FIELDS < slices.length ? Math.min(done, slices[at + FIELDS] / US) : done;
        if (begin > from) bar(from, begin, WAITING);
        bar(begin, to, data.colours[data.kinds[slices[at + 3]][3]]);
        if (slices[at + 4]) bar(begin, to, "#1d2125", top + ROW - 10, 4);
      }
      pen.fillStyle = "#1d2125";
      pen.fillText(name, LEFT - 8, top + ROW / 2 - 3);
    });
    shown.textContent = `${number(start, digits + 1)} to ${number(end, digits + 1)} us`;
  }

  explainPointer(canvas, (x, y) => {
    const lane = core().lanes[Math.floor((y - TOP) / ROW)];
    if (!lane || x < LEFT) return null;
    const time = toTime(x) * US, near = US / perUs();
    for (let at = lane.slices.length - FIELDS; at >= 0; at -= FIELDS) {
      const [from, waiting, length, kind, missed] = lane.slices.slice(at, at + FIELDS);
      if (from > time + near) continue;
      if (from + length < time - near) return null;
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
    return null;
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(event.deltaY < 0 ? 0.75 : event.deltaY > 0 ? 1 / 0.75 : 1, toTime(Math.max(LEFT, event.offsetX)));
  }, { passive: false });
  let grabbed = 0;
  canvas.addEventListener("pointerdown", (event) => {
    grabbed = toTime(event.offsetX);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) view(start + grabbed - toTime(event.offsetX), end - start);
  });
  buttons[0].addEventListener("click", () => zoom(0.5));
  buttons[1].addEventListener("click", () => zoom(2));
  buttons[2].addEventListener("click", reset);
  choice.addEventListener("change", reset);
  addEventListener("resize", draw);
  reset();
});
