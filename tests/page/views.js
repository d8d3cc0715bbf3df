// The fragment of each view.
const views =
  "overview timeline compare advice causes chain whatif steps stages waiting phases flame functions code calls utilization";
const causes = ["templates", "compiled", "passes", "flame"];

module.exports = [
  ...views.split(" ").map((view) => `view=${view}`),
  ...causes.map((of) => `view=causes&of=${of}`),
  "view=flame&inverted=1",
];
