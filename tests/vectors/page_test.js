// node page_test.js ESBUILD: checks the page's TypeScript against the vectors in this folder.
// tests/unit/vectors_test.cpp checks the C++ against the same ones.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { test } = require("node:test");

const MILLISECOND = 1e6;
// The page rounds quantiles to the nearest 0.0001, and the vectors have nine decimals.
const QUANTILE_TOLERANCE = 0.00005 + 1e-9;

function load(name) {
  const source = path.join(__dirname, "../../exporters/page/src", `${name}.ts`);
  const code = execFileSync(process.argv[2], [source, "--bundle", "--format=cjs"]);
  const module = {};
  new Function("module", code.toString())(module);
  return module.exports;
}

const { pauseSeries } = load("series");
const { measure, worstWindows } = load("utilization");
const { invertedTree, samplesUnder, uprightTree } = load("flame_tree");

function assertNear(actual, expected, tolerance, what) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${what} is ${actual}, not ${expected}`);
}

function seriesOf({ wall, cores, phases, per_thread: perThread }) {
  const strings = phases.map(([name]) => name);
  const columns = {
    name: Float64Array.from(strings.keys()),
    thread: Float64Array.from(phases, (phase) => phase[1]),
    start: Float64Array.from(phases, (phase) => phase[2] * MILLISECOND),
    end: Float64Array.from(phases, (phase) => phase[3] * MILLISECOND),
  };
  const data = { wall: wall * MILLISECOND, cores, strings, phases: columns };
  return pauseSeries(data, ["gc"], perThread);
}

for (const vector of require("./utilization.json")) {
  test(`utilization: ${vector.name}`, () => {
    const series = seriesOf(vector);
    for (const expected of vector.points) {
      const label = `over ${expected.window} ms,`;
      const point = measure(series, expected.window * MILLISECOND);
      assertNear(point.minimum, expected.minimum, 1e-9, `${label} the minimum`);
      expected.quantiles.forEach((quantile, at) =>
        assertNear(point.quantiles[at], quantile, QUANTILE_TOLERANCE, `${label} quantile ${at}`),
      );
      const worst = worstWindows(series, expected.window * MILLISECOND);
      assert.deepEqual(
        worst.map(({ start }) => start / MILLISECOND),
        expected.worst.map(([start]) => start),
      );
      expected.worst.forEach(([start, utilization], at) =>
        assertNear(worst[at].utilization, utilization, 1e-9, `${label} the window at ${start}`),
      );
    }
  });
}

// Builds the trie of stacks that the page is given, and the samples that end at each node.
function trieOf(stacks) {
  const names = [...new Set(stacks.flatMap(([stack]) => stack.split(";")))];
  const nodes = { parent: [], label: [] };
  const own = [];
  for (const [stack, count] of stacks) {
    let node = -1;
    for (const label of stack.split(";").map((name) => names.indexOf(name))) {
      const parent = node;
      node = own.findIndex((_, at) => nodes.parent[at] === parent && nodes.label[at] === label);
      if (node >= 0) continue;
      node = own.push(0) - 1;
      nodes.parent.push(parent);
      nodes.label.push(label);
    }
    own[node] += count;
  }
  return { names, nodes, own: Float64Array.from(own) };
}

// Lists the path and the samples of every frame below `frame`.
function framesBelow(frame, names, prefix = "") {
  return frame.children().flatMap((child) => {
    const stack = prefix + names[child.label];
    return [[stack, child.samples], ...framesBelow(child, names, `${stack};`)];
  });
}

for (const vector of require("./flame_graph.json")) {
  test(`flame graph: ${vector.name}`, () => {
    const { names, nodes, own } = trieOf(vector.stacks);
    const total = vector.stacks.reduce((sum, [, count]) => sum + count, 0);
    for (const [root, expected] of [
      [uprightTree(nodes, own), vector.frames],
      [invertedTree(nodes, own), vector.inverted_frames],
    ]) {
      assert.equal(root.samples, total);
      assert.deepEqual(framesBelow(root, names).sort(), Object.entries(expected).sort());
    }
    const matches = names.map((name) => name.includes(vector.search));
    assert.equal(samplesUnder(nodes, own, matches), vector.matched);
  });
}
