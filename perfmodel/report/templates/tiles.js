eachChart("tiles", (root, maps) => {
  const SIDE = 520, FEW = 1200;
  const fetched = (tile) => tile[6];
  const most = maps.reduce((top, map) => map.tiles.reduce((own, tile) => Math.max(own, fetched(tile) ?? 0), top), 0);
  const cut = maps.some(({ count, tiles }) => tiles.length < count || tiles.some((tile) => fetched(tile) === null));
  add(root, "p", "Each map is the output matrix. The first gives the round in which a tile is computed, from faint to strong, and a line "
    + "joins the tiles of the first rounds in the order in which they are dealt. The second gives what a tile's loads read from HBM, "
    + `from nothing to ${number(most / 1e6, 2)} MB.${cut ? " Hatched tiles come after the part of this long run that was recorded." : ""}`
    + " Point at a tile, or use the arrow keys: left and right follow the order, and up and down skip a round.", "note");
  const describe = ([row, column, rows, columns, core, round, bytes]) => [
    `rows ${row}:${row + rows}, columns ${column}:${column + columns}`,
    `core ${core}, round ${round + 1}`,
    bytes === null ? "misses not recorded" : `${number(bytes)} B from HBM`,
  ];
  const grid = add(root, "div", "", "maps");
  for (const { name, note, total, shape, count, tiles } of maps) {
    const figure = add(grid, "figure");
    const partial = tiles.length < count ? `; the first ${number(tiles.length)} of ${number(count)} tiles` : "";
    add(figure, "figcaption", `${name}: ${note}${partial}\n${total}`);
    const canvases = [add(figure, "canvas"), add(figure, "canvas")], reading = add(figure, "p", "", "reading");
    const rounds = tiles.at(-1)?.[5] ?? 0, perRound = tiles.filter((tile) => !tile[5]).length;
    let width, height, chosen = -1;
    const box = ([row, column, rows, columns]) =>
      [(column / shape[1]) * width, (row / shape[0]) * height, (columns / shape[1]) * width, (rows / shape[0]) * height];

    function draw() {
      // Wide maps lie one above the other, and tall ones side by side.
      const ratio = shape[0] / shape[1], side = Math.min(SIDE, widthOf(root));
      width = ratio < 0.4 ? side : clamp(340 / ratio, 80, side / 2 - 4);
      height = clamp(width * ratio, 40, 340);
      canvases.forEach((canvas, ofBytes) => {
        const pen = surface(canvas, width, height), unknown = hatching(pen);
        pen.fillStyle = unknown;
        if (partial) pen.fillRect(0, 0, width, height);
        for (const tile of tiles) {
          const [x, y, across, down] = box(tile), gap = Math.min(across, down) > 5 ? 1 : 0;
          if (ofBytes) pen.fillStyle = fetched(tile) === null ? unknown : shade(RED, most && fetched(tile) / most);
          else pen.fillStyle = shade(BLUE, 0.15 + (0.85 * tile[5]) / Math.max(1, rounds));
          pen.fillRect(x, y, across - gap, down - gap);
        }
        if (!ofBytes) {
          pen.strokeStyle = "#D55E00";
          for (const tile of tiles.slice(0, FEW).filter((tile) => tile[5] < 2)) {
            const [x, y, across, down] = box(tile);
            pen.lineTo(x + across / 2, y + down / 2);
          }
          pen.stroke();
        }
        if (tiles[chosen]) outline(pen, ...box(tiles[chosen]));
      });
    }

    for (const canvas of canvases) {
      explainPointer(canvas, (x, y) => {
        const tile = tiles.find((tile) => {
          const [left, top, across, down] = box(tile);
          return x >= left && x < left + across && y >= top && y < top + down;
        });
        return tile && describe(tile);
      });
    }
    // The keys mark a tile in both maps, so one stop of the Tab key serves.
    explainKeys(canvases[0], `Tiles of ${name}. Read them with the arrow keys.`, reading, arrows((across, down) => {
      chosen = chosen < 0 ? 0 : clamp(chosen + across + down * perRound, 0, tiles.length - 1);
      draw();
      return describe(tiles[chosen]);
    }));
    keepDrawn(root, draw);
  }
});
