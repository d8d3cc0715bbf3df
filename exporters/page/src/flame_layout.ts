// Places the frames of a flame graph. Widths are shares of the whole width.
import type { Frame } from "./flame_tree";

const THINNEST = 0.002;
const MAX_BOXES = 3000;
const LEAST_CHILDREN = 50;
// If the narrow children of the focused frame would take more of the width than WIDEST_REST, they
// are squeezed into SQUEEZED_REST. With leaves first, they often hold most of the samples.
const WIDEST_REST = 0.3;
const SQUEEZED_REST = 0.15;

export interface Box {
  frame: Frame;
  parent: Box | null;
  depth: number;
  left: number;
  width: number;
  // Set for a box that stands for all the siblings that are too narrow to draw.
  rest?: Frame[];
  // Set if it is drawn narrower than its samples would make it.
  isSqueezed?: boolean;
}

// The part of a box's width whose frames are not drawn.
export interface Gap {
  parent: Box;
  frame: Frame;
  left: number;
  width: number;
}

export interface Layout {
  boxes: Box[];
  gaps: Gap[];
  // The box that is zoomed to.
  top: Box;
}

function widestFirst(frame: Frame): Frame[] {
  return frame.children().sort((a, b) => b.samples - a.samples || a.label - b.label);
}

// The frame for all the children but the widest `count`. That number is kept in its label, which is
// below -1, so that a URL can zoom to it.
function restOf(children: Frame[], count: number): Frame {
  const rest = children.slice(count);
  const samples = rest.reduce((sum, each) => sum + each.samples, 0);
  return { label: -2 - count, samples, children: () => rest };
}

// The frames from the root to the focused frame fill the whole width. The frames below are added
// breadth first, up to MAX_BOXES.
export function layOut(root: Frame, focus: number[]): Layout {
  let top: Box = { frame: root, parent: null, depth: 0, left: 0, width: 1 };
  const boxes = [top];
  const gaps: Gap[] = [];
  for (const label of focus) {
    const children = widestFirst(top.frame);
    const frame =
      label < -1 ? restOf(children, -2 - label) : children.find((each) => each.label === label);
    if (!frame?.samples) break;
    const rest = label < -1 ? frame.children() : undefined;
    top = { ...top, frame, rest, parent: top, depth: top.depth + 1 };
    boxes.push(top);
  }
  const room = (): number => top.depth + MAX_BOXES - boxes.length;
  for (let at = top.depth; at < boxes.length; at++) {
    const parent = boxes[at];
    if (parent.rest && parent !== top) continue;
    const children = widestFirst(parent.frame);
    let scale = parent.width / parent.frame.samples;
    const wide = children.filter(({ samples }) => samples * scale >= THINNEST).length;
    // The focused frame always shows some children, or zooming might never get any further.
    const count = Math.min(
      parent === top ? Math.max(wide, LEAST_CHILDREN) : wide,
      children.length,
      room(),
    );
    const rest = restOf(children, count);
    const isSqueezed = parent === top && rest.samples * scale > WIDEST_REST;
    if (isSqueezed) scale = (1 - SQUEEZED_REST) / (parent.frame.samples - rest.samples);
    const depth = parent.depth + 1;
    let left = parent.left;
    for (const frame of children.slice(0, count)) {
      boxes.push({ frame, parent, depth, left, width: frame.samples * scale });
      left += frame.samples * scale;
    }
    if (rest.samples === 0) continue;
    const width = isSqueezed ? SQUEEZED_REST : rest.samples * scale;
    gaps.push({ parent, frame: rest, left, width });
    if (width >= THINNEST && room() > 0)
      boxes.push({ frame: rest, parent, depth, left, width, rest: rest.children(), isSqueezed });
  }
  return { boxes, gaps, top };
}

// For each gap that hides a match, the share of the whole width that does. `matched` is the root of
// a tree like the one that was laid out, of only the stacks that match.
export function hiddenMatches(
  { boxes, gaps }: Layout,
  matched: Frame,
  matches: boolean[],
): [Gap, number][] {
  // The children of each box in that tree. Below a match there is nothing more to point out.
  const twins = new Map<Box, Frame[]>();
  for (const box of boxes) {
    const siblings = box.parent && twins.get(box.parent);
    if (!siblings) {
      if (!box.parent) twins.set(box, matched.children());
    } else if (box.rest) {
      twins.set(box, siblings);
    } else if (!matches[box.frame.label]) {
      twins.set(box, siblings.find(({ label }) => label === box.frame.label)?.children() ?? []);
    }
  }
  return gaps.flatMap((gap): [Gap, number][] => {
    const labels = new Set(gap.frame.children().map(({ label }) => label));
    const hidden = twins.get(gap.parent)?.filter(({ label }) => labels.has(label)) ?? [];
    const samples = hidden.reduce((sum, each) => sum + each.samples, 0);
    return samples > 0 ? [[gap, (gap.width * samples) / gap.frame.samples]] : [];
  });
}

export function pathOf(box: Box): string | null {
  const labels: number[] = [];
  for (; box.parent; box = box.parent) labels.push(box.frame.label);
  return labels.reverse().join(".") || null;
}

// The box that an arrow key moves to, or -1.
export function neighbour(boxes: Box[], at: number, key: string): number {
  if (key === "ArrowUp") return boxes.findIndex((box) => box === boxes[at].parent);
  if (key === "ArrowDown") return boxes.findIndex((box) => box.parent === boxes[at]);
  const next = key === "ArrowLeft" ? at - 1 : key === "ArrowRight" ? at + 1 : -1;
  return boxes[next]?.depth === boxes[at].depth ? next : -1;
}
