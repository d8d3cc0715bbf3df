#include "cli/record_outputs.h"

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "exporters/folded/folded.h"
#include "exporters/views/summary_view.h"
#include "steps/words.h"

namespace phaseprof {
namespace {

constexpr size_t kScreenLines = 25;

}  // namespace

RecordOutputs::RecordOutputs(const RecordArguments& arguments, const Caller& caller)
    : arguments_(arguments), recording_(arguments.output, caller.account) {
  if (arguments.folded) {
    const std::string path = arguments.folded == "-" ? "/dev/stdout" : *arguments.folded;
    require_different_files(arguments.output, path);
    folded_.emplace(path, caller.account);
  }
  if (arguments.scope_directory) {
    scope_files_.emplace(*arguments.scope_directory, caller.account);
  }
}

void RecordOutputs::publish() {
  recording_.publish();
  const bool needs_stacks = folded_ || scope_files_;
  if (arguments_.quiet && !needs_stacks) {
    return;
  }
  // What the pipeline's threads have freed would otherwise add to the peak.
  malloc_trim(0);
  const Recording recording = load_recording(recording_.descriptor(), recording_.path(),
                                             {.programs = needs_stacks,
                                              .subjects = !arguments_.quiet,
                                              .max_subjects = kMaxSummarySubjects});
  const Selection selection(recording);
  if (folded_) {
    Sink out(folded_->descriptor(), folded_->path());
    write_folded(label_stacks(selection), out);
    out.flush();
    folded_->publish();
  }
  if (scope_files_) {
    scope_files_->write(selection);
  }
  if (!arguments_.quiet) {
    print_summary(selection);
  }
}

// Nobody may be reading standard error any more, and that is no failure of the recording.
void RecordOutputs::print_summary(const Selection& selection) const {
  Sink out(STDERR_FILENO, "standard error");
  const Summary summary = summarize(selection);
  write_summary(summary, TableFormat::kText, out << "\n", kScreenLines - 2);
  const char* view = !summary.scope.empty()    ? "scopes"
                     : summary.call_paths > 0  ? "calls"
                     : summary.advice          ? "advice"
                     : summary.build.steps > 1 ? "steps --limit 20"
                                               : "phases";
  out << fmt::format("{0:<12} phaseprof report {1} {2}, or phaseprof view {1}\n", "Next",
                     join_words(std::array{Word{printable(recording_.path())}}), view);
  try {
    out.flush();
  } catch (const Error&) {
    return;
  }
}

void ProgressLine::show(const std::string& text) {
  if ((text.empty() && !is_shown_) || !can_show_progress()) {
    return;
  }
  is_shown_ = !text.empty();
  if (is_shown_) {
    show_progress(text);
  } else {
    clear_progress();
  }
}

}  // namespace phaseprof
