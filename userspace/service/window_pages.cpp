#include "service/window_pages.h"

#include <absl/time/time.h>
#include <malloc.h>

#include "analysis/recording/input.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/page/page.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

// With the service's own memory, this stays under 500 MB.
constexpr int64_t kMaxPageMemoryBytes = 350'000'000;

std::string parameter_or(const HttpRequest& request, const char* name, const char* otherwise) {
  const std::string text = printable(request.parameter(name).value_or(""));
  return text.empty() ? otherwise : text;
}

std::string clock_time_text(Nanos time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixNanos(time.count()),
                          absl::UTCTimeZone());
}

// When there is nothing to show there is still a page, on which another range can be chosen.
std::string page_of_problem(const PageOptions::Range& asked, const Error& problem) {
  const Recording nothing(Rows(), {});
  return page_html(Selection(nothing), {.range = asked, .problem = problem.what()});
}

std::string page_of(const std::string& directory, TimeRange range, PageOptions::Range asked) {
  PageOptions options;
  std::optional<Recording> recording;
  try {
    // The range ends just after the start of its last finished window, so that it will not gain
    // the window that is still being recorded.
    if (const std::vector<WindowFile> files = recordings_in(directory, range); !files.empty()) {
      range.until = files.back().start + std::chrono::milliseconds(1);
    }
    const auto warn = [&](std::string_view text) { options.warnings.emplace_back(text); };
    recording.emplace(load_for_page({directory, range, {}, kMaxPageMemoryBytes, warn}));
  } catch (const Error& error) {
    return page_of_problem(asked, error);
  }
  asked.lasting_since =
      clock_time_text(Nanos(recording->counter(counter::kStartUnixNs).value_or(0)));
  asked.lasting_until = clock_time_text(range.until.value_or(Nanos()));
  options.range = std::move(asked);
  return page_html(Selection(*recording), options);
}

}  // namespace

HttpResponse WindowPages::answer(const HttpRequest& request) {
  const PageOptions::Range asked{parameter_or(request, "since", "10m"),
                                 parameter_or(request, "until", "now")};
  TimeRange range;
  try {
    range = {parse_time(asked.since), parse_time(asked.until)};
    if (range.since > range.until) {
      throw Error("the range ends before it begins", "swap the two times");
    }
  } catch (const Error& error) {
    return {400, page_of_problem(asked, error), kHtmlType};
  }
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return {503, "another page is being made; try again in a moment\n"};
  }
  HttpResponse response{200, page_of(directory_, range, asked), kHtmlType};
  malloc_trim(0);
  return response;
}

}  // namespace phaseprof
