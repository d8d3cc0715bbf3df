// The tree behind the page's flame graph. A frame's children are computed only when it is drawn,
// because most frames are too thin to draw.
import { positionsWhere } from "./columns";
import type { Trie } from "./data";

export interface Frame {
  label: number; // -1 for the root.
  samples: number;
  children: () => Frame[];
}

type Nodes = Trie["nodes"];

export function uprightTree({ parent, label }: Nodes, own: Float64Array): Frame {
  // These arrays are indexed by the trie's node index plus one, and index 0 is the root.
  const totals = new Float64Array(own.length + 1);
  const firstChild = new Int32Array(own.length + 1);
  const sibling = new Int32Array(own.length + 1);
  for (let node = own.length; node > 0; node--) {
    totals[node] += own[node - 1];
    if (totals[node] === 0) continue;
    const above = parent[node - 1] + 1;
    totals[above] += totals[node];
    sibling[node] = firstChild[above];
    firstChild[above] = node;
  }
  const frameOf = (node: number): Frame => ({
    label: node === 0 ? -1 : label[node - 1],
    samples: totals[node],
    children: () => {
      const found: Frame[] = [];
      for (let child = firstChild[node]; child > 0; child = sibling[child])
        found.push(frameOf(child));
      return found;
    },
  });
  return frameOf(0);
}

// The tree with the leaves first. Each frame holds a group of stacks: `nodes` has the next caller
// of each stack, and `counts` has its samples.
export function invertedTree({ parent, label }: Nodes, own: Float64Array): Frame {
  const frameOf = (shown: number, nodes: number[], counts: number[]): Frame => ({
    label: shown,
    samples: counts.reduce((sum, count) => sum + count, 0),
    children: () => {
      const groups = new Map<number, [number[], number[]]>();
      nodes.forEach((node, at) => {
        if (node < 0) return;
        const group = groups.get(label[node]) ?? [[], []];
        groups.set(label[node], group);
        group[0].push(parent[node]);
        group[1].push(counts[at]);
      });
      return [...groups].map(([each, group]) => frameOf(each, ...group));
    },
  });
  const leaves = positionsWhere(own.length, (node) => own[node] > 0);
  return frameOf(
    -1,
    leaves,
    leaves.map((node) => own[node]),
  );
}

// Keeps the samples of the stacks that have a label that matches.
export function matchingSamples(
  { parent, label }: Nodes,
  own: Float64Array,
  matches: boolean[],
): Float64Array {
  const isUnder = new Uint8Array(own.length);
  return own.map((count, node) => {
    isUnder[node] = Number(matches[label[node]] || isUnder[parent[node]] === 1);
    return count * isUnder[node];
  });
}

export function samplesUnder(nodes: Nodes, own: Float64Array, matches: boolean[]): number {
  return matchingSamples(nodes, own, matches).reduce((sum, count) => sum + count, 0);
}

// The stacks that have a match, each from its outermost match on. A function that is called from a
// thousand places thus becomes one frame.
export function mergedStacks(
  { parent, label }: Nodes,
  own: Float64Array,
  matches: boolean[],
): [Nodes, Float64Array] {
  const places = new Int32Array(own.length).fill(-1);
  const known = new Map<number, number>();
  const [parents, labels, counts]: number[][] = [[], [], []];
  own.forEach((count, node) => {
    const above = parent[node] < 0 ? -1 : places[parent[node]];
    if (above < 0 && !matches[label[node]]) return;
    const key = (above + 1) * matches.length + label[node];
    if (!known.has(key)) {
      known.set(key, counts.push(0) - 1);
      parents.push(above);
      labels.push(label[node]);
    }
    places[node] = known.get(key) ?? -1;
    counts[places[node]] += count;
  });
  const nodes = { parent: Float64Array.from(parents), label: Float64Array.from(labels) };
  return [nodes, Float64Array.from(counts)];
}
