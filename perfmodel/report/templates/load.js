eachChart("load", (root, data) => {
  const LEFT = 104, ROW = 22;
  for (const { kind, cores, rows } of data.groups) {
    const canvas = add(root, "canvas");
    const cell = () => Math.min(48, (widthOf(root) - LEFT - 12) / cores);
    let chosen = null;
    function draw() {
      const width = cell(), pen = surface(canvas, widthOf(root), ROW * (rows.length + 1) + 6), { paper, ink, faint } = theme();
      rows.forEach(([name, shares], row) => {
        pen.textAlign = "right";
        pen.fillStyle = ink;
        pen.fillText(`${kind} ${name}`, LEFT - 8, ROW * (row + 0.5));
        pen.textAlign = "center";
        for (let core = 0; core < cores; core++) {
          const share = (shares[core] ?? 0) / 1000;
          pen.fillStyle = shade(BLUE, share);
          pen.fillRect(LEFT + core * width, ROW * row, width > 4 ? width - 1 : width, ROW - 1);
          pen.fillStyle = share > 0.6 ? paper : ink;
          if (width > 22 && core < shares.length) pen.fillText(number(100 * share), LEFT + (core + 0.5) * width, ROW * (row + 0.5));
        }
      });
      pen.fillStyle = faint;
      const step = 2 ** Math.max(0, Math.ceil(Math.log2(26 / width)));
      for (let core = 0; core < cores; core += step) pen.fillText(core, LEFT + (core + 0.5) * width, ROW * (rows.length + 0.5));
      if (chosen) outline(pen, LEFT + chosen[0] * width, ROW * chosen[1], width, ROW - 1);
    }
    function describe(core, row) {
      if (!rows[row] || core < 0 || core >= cores) return null;
      const [name, shares] = rows[row], share = shares[core] / 1000;
      if (Number.isNaN(share)) return [`${kind}${core} is not launched`];
      return [`${kind}${core} ${name}`, `${number(100 * share, 1)}% of the task, ${number(share * data.task, 1)} us`];
    }
    explainPointer(canvas, (x, y) => describe(Math.floor((x - LEFT) / cell()), Math.floor(y / ROW)));
    explainKeys(canvas, `Load on each ${kind}. Read it with the arrow keys.`, add(root, "p", "", "reading"), arrows((across, down) => {
      chosen = chosen ? [clamp(chosen[0] + across, 0, cores - 1), clamp(chosen[1] + down, 0, rows.length - 1)] : [0, 0];
      draw();
      return describe(...chosen);
    }));
    keepDrawn(root, draw);
  }
  add(root, "p", "The percentage of the task for which each core runs, and each pipe is busy. A busy pipe may be waiting for memory. "
    + "Point at a cell, or use the arrow keys.", "note");
});
