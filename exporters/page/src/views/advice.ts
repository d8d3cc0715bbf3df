import type { Data } from "../data";
import { card, type Child, facts, html, link, missing, note } from "../dom";
import { capitalized, seconds } from "../format";
import { causeLink, headerLink, stepLink, mentionLinker } from "../links";
import type { Advice } from "../reports";
import { linkToView } from "../state";

export function savingOf({
  saves_cpu_seconds: cpu,
  saves_wall_seconds: wall,
  conditional,
}: Advice): string {
  const about = conditional ? "perhaps" : "about";
  if (wall !== null && wall < 0) return `costs ${about} ${seconds(-wall)} of wall time`;
  const parts = [wall && `${seconds(wall)} of wall time`, cpu && `${seconds(cpu)} of CPU`];
  return wall || cpu ? `saves ${about} ${parts.filter(Boolean).join(" and ")}` : "saves no time";
}

function subjectLink(data: Data, { kind, subject }: Advice): Child {
  // The subject may be a class, whose members have the rows.
  if (kind === "extern_template")
    return link(linkToView("causes", { of: "templates", search: subject }), subject);
  if (kind === "simplify_function") return causeLink("compiled", subject);
  if (kind.endsWith("_jobs")) return link(linkToView("whatif"), subject);
  const step = data.steps.findIndex(({ name }) => name === subject);
  // The subject of an #include is its file and line.
  return step >= 0 ? stepLink(data, step) : headerLink(data, subject.replace(/:\d+$/, ""), subject);
}

export function adviceView(data: Data): HTMLElement {
  if (data.advice.length === 0) {
    return missing(
      "No advice",
      data.whyNoCauses && !data.verdict
        ? capitalized(data.whyNoCauses)
        : "No change that phaseprof knows would save more than the noise.",
    );
  }
  const mentions = mentionLinker(data);
  const cards = data.advice.map((advice, at) => {
    const basis = advice.samples === null ? "a replay of the build" : `${advice.samples} samples`;
    return card(
      `${at + 1}. ${capitalized(advice.action)}`,
      html(
        "p",
        {},
        html("b", { class: "good" }, capitalized(savingOf(advice))),
        `, judging by ${basis}.`,
      ),
      facts([
        ["About", subjectLink(data, advice)],
        ["Why", mentions(advice.why)],
        ["How", mentions(advice.how)],
      ]),
    );
  });
  const remark =
    "The savings are for the whole recording. They overlap, so they do not add up: make one change, and record again.";
  return html("div", { class: "prose" }, ...cards, note(remark));
}
