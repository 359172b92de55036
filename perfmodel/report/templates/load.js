eachChart("load", (root, data) => {
  const LEFT = 104, ROW = 22;
  for (const { kind, cores, rows } of data.groups) {
    const canvas = add(root, "canvas");
    const cell = () => Math.min(48, (widthOf(root) - LEFT - 12) / cores);
    function draw() {
      const width = cell(), pen = surface(canvas, widthOf(root), ROW * (rows.length + 1) + 6);
      rows.forEach(([name, shares], row) => {
        pen.textAlign = "right";
        pen.fillStyle = "#1d2125";
        pen.fillText(`${kind} ${name}`, LEFT - 8, ROW * (row + 0.5));
        pen.textAlign = "center";
        for (let core = 0; core < cores; core++) {
          const share = (shares[core] ?? 0) / 1000;
          pen.fillStyle = shade(BLUE, share);
          pen.fillRect(LEFT + core * width, ROW * row, width > 4 ? width - 1 : width, ROW - 1);
          pen.fillStyle = share > 0.6 ? "#fff" : "#1d2125";
          if (width > 22 && core < shares.length) pen.fillText(number(100 * share), LEFT + (core + 0.5) * width, ROW * (row + 0.5));
        }
      });
      pen.fillStyle = "#555";
      const step = 2 ** Math.max(0, Math.ceil(Math.log2(26 / width)));
      for (let core = 0; core < cores; core += step) pen.fillText(core, LEFT + (core + 0.5) * width, ROW * (rows.length + 0.5));
    }
    explainPointer(canvas, (x, y) => {
      const core = Math.floor((x - LEFT) / cell()), row = rows[Math.floor(y / ROW)];
      if (!row || core < 0 || core >= cores) return null;
      const share = row[1][core] / 1000;
      if (Number.isNaN(share)) return [`${kind}${core} is not launched`];
      return [`${kind}${core} ${row[0]}`, `${number(100 * share, 1)}% of the task, ${number(share * data.task, 1)} us`];
    });
    addEventListener("resize", draw);
    draw();
  }
  add(root, "p", "The percentage of the task for which each core runs, and each pipe is busy. A busy pipe may be waiting for memory.", "note");
});
