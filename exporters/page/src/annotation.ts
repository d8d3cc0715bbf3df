import type { Annotation, Data, Instruction } from "./data";
import { bar, card, html, missing } from "./dom";
import { percent } from "./format";
import { chosenIndex, linkTo } from "./state";
import { measured, plainTable } from "./table";

function instructionsCard({
  function: name,
  binary,
  samples,
  instructions,
}: Annotation): HTMLElement {
  const most = instructions.reduce((found, each) => Math.max(found, each.samples), 1);
  const share = (each: Instruction): HTMLElement | false =>
    each.samples > 0 && html("div", { style: "width:90px" }, bar(each.samples / most));
  const source = ({ file, line }: Instruction): string =>
    file === null ? "" : `${file.slice(file.lastIndexOf("/") + 1)}:${line ?? "?"}`;
  const table = plainTable<Instruction>(
    [
      { heading: "Share", show: (each) => each.samples > 0 && percent(each.samples / samples) },
      { heading: "", kind: "text", show: share },
      { heading: "Address", show: (each) => each.address.toString(16) },
      { heading: "Instruction", kind: "code", show: (each) => each.text },
      { heading: "Source", kind: "text", show: source },
    ],
    instructions,
  );
  const note = `${samples} samples of the whole recording, in ${binary}`;
  return card(name, html("p", { class: "faint" }, note), table);
}

export function codeView({ annotations }: Data): HTMLElement {
  if (annotations.length === 0) {
    return missing(
      "No code",
      "phaseprof record keeps the code of functions that have enough samples. Raise -F, or use --scope.",
    );
  }
  const at = chosenIndex("function", annotations.length);
  if (at !== null) return instructionsCard(annotations[at]);
  const link = (each: number): HTMLElement =>
    html("a", { href: linkTo({ function: each }) }, annotations[each].function);
  const table = plainTable<number>(
    [
      { heading: "Function", kind: "wide", show: link },
      measured("Samples", (each) => annotations[each].samples, String),
    ],
    [...annotations.keys()],
  );
  return card("Hot functions", table);
}
