// The instructions of the hottest functions.
import type { Annotation, Data, Instruction } from "../data";
import { card, html, link, missing, note, row } from "../dom";
import { baseName, percent } from "../format";
import { chosenIndex, linkTo, linkToView } from "../state";
import { measured, meter, plainTable, worded } from "../table";

function instructionsCard({
  function: name,
  binary,
  samples,
  instructions,
}: Annotation): HTMLElement {
  const source = ({ file, line }: Instruction): string =>
    file === null ? "" : `${baseName(file)}:${line ?? "?"}`;
  const table = plainTable<Instruction>(
    [
      { heading: "Share", show: (each) => each.samples > 0 && percent(each.samples / samples) },
      meter(instructions, (each) => each.samples),
      { heading: "Address", show: (each) => each.address.toString(16) },
      { heading: "Instruction", kind: "code", show: (each) => each.text },
      { heading: "Source", kind: "text", show: source },
    ],
    instructions,
  );
  const rows = [...table.querySelectorAll("tbody tr")];
  const hottestFirst = [...instructions.keys()]
    .filter((at) => instructions[at].samples > 0)
    .sort((a, b) => instructions[b].samples - instructions[a].samples);
  let shown = 0;
  const showNext = (): void => {
    table.querySelector(".chosen")?.classList.remove("chosen");
    const next = rows[hottestFirst[shown++ % hottestFirst.length]] as Element | undefined;
    next?.classList.add("chosen");
    next?.scrollIntoView({ block: "center" });
  };
  // The table can be scrolled to only once it is in the page.
  queueMicrotask(showNext);
  const controls = row(
    html("span", { class: "faint" }, `${samples} samples of the whole recording, in ${binary}`),
    html("button", { onclick: showNext }, "Next hottest"),
    link(linkToView("flame", { search: name }), "In the flame graph"),
  );
  return card(null, html("div", { class: "pinned" }, html("h2", {}, name), controls), table);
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
  const show = (each: number): HTMLElement =>
    link(linkTo({ function: each }), annotations[each].function);
  const table = plainTable<number>(
    [
      { heading: "Function", kind: "wide", show },
      worded("Binary", (each) => baseName(annotations[each].binary)),
      measured("Samples", (each) => annotations[each].samples, String),
    ],
    [...annotations.keys()],
  );
  return card(
    "Functions whose code was kept",
    note("The samples are those of the whole recording."),
    table,
  );
}
