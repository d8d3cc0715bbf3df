// The build's time with other numbers of jobs. The replays were made when the page was.
import type { Data, Replay } from "../data";
import { card, html, note, row } from "../dom";
import { bytes, counted, duration, seconds } from "../format";
import { checkBox } from "../inputs";
import { chosen } from "../state";
import { measured, meter, plainTable } from "../table";
import { noBuild } from "./chain";

// More jobs are not worth having for a smaller gain than this.
const CLOSE_TO_BEST = 1.05;

export function whatIfView(data: Data): HTMLElement {
  const { replays, verdict } = data;
  if (!replays || !verdict) return noBuild("Nothing to replay");
  const hasGraph = replays.rows.some((each) => each.dropsOrdering);
  const dropsOrdering = hasGraph && chosen("ordering") !== null;
  const addsCores = chosen("cores") !== null;
  const rows = replays.rows.filter(
    (each) =>
      each.dropsOrdering === dropsOrdering && each.cores === (addsCores ? each.jobs : data.cores),
  );
  const best = Math.min(...rows.map((each) => each.wallSeconds));
  const enough = rows.find((each) => each.wallSeconds <= best * CLOSE_TO_BEST) ?? rows[0];
  const remark = ({ jobs, cores }: Replay): string =>
    [
      jobs === verdict.slots && cores === data.cores && !dropsOrdering && "the recorded -j",
      jobs === enough.jobs && "within 5% of the best",
    ]
      .filter(Boolean)
      .join(", ");
  const table = plainTable<Replay>(
    [
      { heading: "Jobs", kind: "text", show: ({ jobs }) => `-j${jobs}` },
      measured("Cores", (each) => each.cores, String),
      measured("Wall", (each) => each.wallSeconds, seconds),
      {
        ...meter(
          rows,
          (each) => each.wallSeconds,
          (each) => (each === enough ? "var(--good)" : "var(--accent)"),
        ),
        kind: "wide",
      },
      measured("Peak memory, at most", (each) => each.peakRss, bytes),
      { heading: "", kind: "text", show: remark },
    ],
    rows,
  );
  const title = `With -j${enough.jobs} on ${counted(enough.cores, "core")}, the build would take ${seconds(enough.wallSeconds)}`;
  return card(
    title,
    html(
      "p",
      {},
      `It took ${duration(data.wall)}. These figures come from replaying the whole build, and more jobs than that would gain under 5%.`,
    ),
    row(
      checkBox("cores", "cores", "With a core for each job"),
      hasGraph && checkBox("ordering", "ordering", "Without the ordering that no file needs"),
    ),
    table,
    ...replays.notes.map((text) => note(text)),
  );
}
