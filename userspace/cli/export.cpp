#include <fmt/format.h>
#include <unistd.h>

#include "analysis/causes/cause_stacks.h"
#include "analysis/recording/selected_rows.h"
#include "analysis/recording/window_totals.h"
#include "analysis/stacks/stack_tally.h"
#include "analysis/stacks/wait_stacks.h"
#include "base/error.h"
#include "base/output_file.h"
#include "cli/caller.h"
#include "cli/commands.h"
#include "exporters/flame_graph/flame_graph.h"
#include "exporters/folded/folded.h"
#include "exporters/page/page.h"
#include "exporters/pprof/pprof.h"
#include "exporters/trace/trace.h"
#include "exporters/views/cause_views.h"
#include "model/keys.h"
#include "store/writer.h"

namespace phaseprof {
namespace {

void write_output(const ExportArguments& arguments, const std::function<void(Sink&)>& write) {
  std::optional<OutputFile> file;
  if (arguments.output && arguments.output != "-") {
    require_different_files(arguments.input.file, *arguments.output);
    file.emplace(*arguments.output, sudo_account());
  } else if (arguments.format == "pprof" && isatty(STDOUT_FILENO) != 0) {
    throw Error("a pprof profile is not text", "give -o FILE, or redirect the output");
  }
  Sink out(file ? file->descriptor() : STDOUT_FILENO, file ? file->path() : "standard output");
  write(out);
  out.flush();
  if (file) {
    file->publish();
  }
}

void export_stacks(const ExportArguments& arguments) {
  StackTally tally(arguments.input.max_memory_bytes / 2);
  CauseStacks causes(tally);
  WindowTotals windows;
  sum_input(arguments.input, {.subjects = arguments.causes}, {[&](const Selection& window) {
              windows.add(window.recording());
              if (arguments.causes) {
                causes.add(window);
              } else {
                tally.add(label_stacks(window));
              }
            }});
  causes.finish();
  const Recording totals(windows.rows(), {});
  if (arguments.causes && !causes.has_subjects()) {
    throw no_causes_error(totals.has_measured(SubjectRow::kTable));
  }
  if (tally.rare_samples() > 0) {
    say(fmt::format(
        "warning: to save memory, {} samples are shown as {}; choose a shorter time, or raise "
        "--max-memory",
        tally.rare_samples(), StackTally::kRareLabel));
  }
  write_output(arguments, [&](Sink& out) {
    if (arguments.format == "folded") {
      write_folded(tally.finish(), out);
    } else if (arguments.format == "pprof") {
      write_pprof(tally.finish(), totals, out);
    } else {
      write_flame_graph(tally.finish(), totals.fact(fact::kTarget), out);
    }
  });
}

void export_waits(const ExportArguments& arguments) {
  const Recording recording = load_input(arguments.input, {.edges = false, .off_cpu = true});
  if (!recording.counter(counter::kOffCpuLeastNs) && recording.rows().off_cpu.empty()) {
    throw Error("the stacks of waits were not measured", "record with --off-cpu");
  }
  const LabelledStacks waits = label_waits(Selection(recording, arguments.input.filter));
  write_output(arguments, [&](Sink& out) {
    if (arguments.format == "folded") {
      write_folded(waits, out);
    } else if (arguments.format == "pprof") {
      write_wait_pprof(waits, recording, out);
    } else {
      write_wait_flame_graph(waits, recording.fact(fact::kTarget), out);
    }
  });
}

void export_recording(const ExportArguments& arguments) {
  const Filter& filter = arguments.input.filter;
  if (!arguments.output || arguments.output == "-") {
    throw Error("a recording is written to a file", "give -o FILE");
  }
  if (!filter.phases.empty()) {
    throw Error("a recording holds whole programs, so --phase is not for --format db",
                "leave it out, and give it to the commands that read the new file");
  }
  require_different_files(arguments.input.file, *arguments.output);
  OutputFile file(*arguments.output, sudo_account());
  const Recording recording = load_input(arguments.input, kPartsToCopy);
  const Selection selection(recording, filter);
  Rows rows =
      selected_rows(selection, selection.execs().size() != recording.rows().execs.size() ||
                                   selection.steps().size() != recording.rows().steps.size());
  RecordingWriter::write_compact(file.descriptor(), file.path(), rows);
  file.publish();
}

void export_events(const ExportArguments& arguments) {
  const Recording recording =
      arguments.format == "html"
          ? load_for_page(arguments.input)
          : load_input(arguments.input, {.busy_intervals = arguments.format == "trace",
                                         .outlives_windows = arguments.format == "trace"});
  const Selection selection(recording, arguments.input.filter);
  write_output(arguments, [&](Sink& out) {
    if (arguments.format == "pprof") {
      write_pprof(selection, out);
    } else if (arguments.format == "trace") {
      write_trace(selection, out);
    } else {
      out << page_html(selection);
    }
  });
}

}  // namespace

int run(const ExportArguments& arguments) {
  if (arguments.format == "db") {
    export_recording(arguments);
  } else if (arguments.off_cpu) {
    export_waits(arguments);
  } else if (arguments.causes || arguments.format == "folded" || arguments.format == "svg") {
    export_stacks(arguments);
  } else {
    export_events(arguments);
  }
  return 0;
}

}  // namespace phaseprof
