// Draws a figure in its page's colours. A plain script, since the offline report holds it too.

function drawFigure(element, json) {
  const { data, layout } = JSON.parse(json);
  const { color, backgroundColor } = getComputedStyle(element);
  layout.font.color = color;
  layout.paper_bgcolor = layout.plot_bgcolor = backgroundColor;
  const filename = layout.title.text.replace(/[^\p{L}\p{N}]+/gu, "-");
  element.setAttribute("role", "figure");
  element.setAttribute("aria-label", layout.title.text);
  return Plotly.react(element, data, layout, {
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
}
