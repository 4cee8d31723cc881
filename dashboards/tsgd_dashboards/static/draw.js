// Draws a figure in its page's colours. A plain script, since the offline report holds it too.

// Plotly's `uirevision` lets a figure's own range overrule the reader's as soon as it moves, as an
// accuracy's does with each epoch. So the reader's zoom is noted here, and laid over every update.
const zooms = new WeakMap();

function noteZoom(element, changes) {
  for (const key of Object.keys(changes)) {
    const [axis, property] = key.split(".");
    if (property?.startsWith("range")) zooms.get(element)[axis] = [...element.layout[axis].range];
    if (property === "autorange") zooms.get(element)[axis] = null;
  }
}

async function drawFigure(element, json) {
  const { data, layout } = JSON.parse(json);
  const { color, backgroundColor } = getComputedStyle(element);
  layout.font.color = color;
  layout.paper_bgcolor = layout.plot_bgcolor = backgroundColor;
  for (const [axis, range] of Object.entries(zooms.get(element) ?? {})) {
    layout[axis] = { ...layout[axis], range: range ?? undefined, autorange: !range };
  }
  const filename = layout.title.text.replace(/[^\p{L}\p{N}]+/gu, "-");
  element.setAttribute("role", "figure");
  element.setAttribute("aria-label", layout.title.text);
  await Plotly.react(element, data, layout, {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    toImageButtonOptions: { filename, scale: 3 },
    modeBarButtonsToRemove: ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d"],
    modeBarButtonsToAdd: [
      {
        name: "Download as SVG",
        icon: Plotly.Icons.disk,
        click: (plot) => Plotly.downloadImage(plot, { format: "svg", filename }),
      },
    ],
  });
  if (!zooms.has(element)) {
    zooms.set(element, {});
    element.on("plotly_relayout", (changes) => noteZoom(element, changes));
  }
}
