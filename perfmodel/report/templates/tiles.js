eachChart("tiles", (root, maps) => {
  const SIDE = 520, FEW = 1200;
  const fetched = (tile) => tile[6];
  const most = maps.reduce((top, map) => map.tiles.reduce((own, tile) => Math.max(own, fetched(tile) ?? 0), top), 0);
  const grey = maps.some(({ count, tiles }) => tiles.length < count || tiles.some((tile) => fetched(tile) === null));
  add(root, "p", "Each map is the output matrix. The first gives the round in which a tile is computed, from light to dark, and a line "
    + "joins the tiles of the first rounds in the order in which they are dealt. The second gives what a tile's loads read from HBM, "
    + `from nothing to ${number(most / 1e6, 2)} MB.${grey ? " Grey tiles come after the part of this long run that was recorded." : ""}`, "note");
  const grid = add(root, "div", "", "maps");
  for (const { name, note, shape, count, tiles } of maps) {
    const figure = add(grid, "figure");
    const partial = tiles.length < count ? `; the first ${number(tiles.length)} of ${number(count)} tiles` : "";
    add(figure, "figcaption", `${name}: ${note}${partial}`);
    // Wide maps lie one above the other, and tall ones side by side.
    const ratio = shape[0] / shape[1];
    const width = ratio < 0.4 ? SIDE : Math.max(80, Math.min(SIDE / 2 - 4, 340 / ratio));
    const height = Math.max(40, Math.min(340, width * ratio));
    const box = ([row, column, rows, columns]) =>
      [(column / shape[1]) * width, (row / shape[0]) * height, (columns / shape[1]) * width, (rows / shape[0]) * height];
    const rounds = tiles.at(-1)?.[5] ?? 0;
    const colours = [
      (tile) => shade(BLUE, 0.15 + (0.85 * tile[5]) / Math.max(1, rounds)),
      (tile) => (fetched(tile) === null ? "#bbb" : shade(RED, most && fetched(tile) / most)),
    ];
    colours.forEach((colour, which) => {
      const canvas = add(figure, "canvas"), pen = surface(canvas, width, height);
      pen.fillStyle = "#bbb";
      if (partial) pen.fillRect(0, 0, width, height);
      for (const tile of tiles) {
        const [x, y, across, down] = box(tile), gap = Math.min(across, down) > 5 ? 1 : 0;
        pen.fillStyle = colour(tile);
        pen.fillRect(x, y, across - gap, down - gap);
      }
      if (!which) {
        pen.strokeStyle = "#D55E00";
        for (const tile of tiles.slice(0, FEW).filter((tile) => tile[5] < 2)) {
          const [x, y, across, down] = box(tile);
          pen.lineTo(x + across / 2, y + down / 2);
        }
        pen.stroke();
      }
      explainPointer(canvas, (x, y) => {
        const tile = tiles.find((tile) => {
          const [left, top, across, down] = box(tile);
          return x >= left && x < left + across && y >= top && y < top + down;
        });
        if (!tile) return null;
        const [row, column, rows, columns, core, round, bytes] = tile;
        return [
          `rows ${row}:${row + rows}, columns ${column}:${column + columns}`,
          `core ${core}, round ${round + 1}`,
          bytes === null ? "misses not recorded" : `${number(bytes)} B from HBM`,
        ];
      });
    });
  }
});
