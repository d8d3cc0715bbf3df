#include "service/window_pages.h"

#include <malloc.h>

#include "analysis/recording/input.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/page/page.h"

namespace phaseprof {
namespace {

// With the service's own memory, this stays under 500 MB.
constexpr int64_t kMaxPageMemoryBytes = 350'000'000;

std::string parameter_or(const HttpRequest& request, const char* name, const char* otherwise) {
  const std::string text = printable(request.parameter(name).value_or(""));
  return text.empty() ? otherwise : text;
}

// With no window in the range there is still a page, on which another can be chosen.
std::string page_of(const std::string& directory, const TimeRange& range, PageOptions options) {
  std::optional<Recording> recording;
  try {
    const auto warn = [&](std::string_view text) { options.warnings.emplace_back(text); };
    recording.emplace(load_input({directory, range, {}, kMaxPageMemoryBytes, warn}, kAllParts));
  } catch (const Error& error) {
    options.warnings.emplace_back(error.what());
    recording.emplace(Rows(), std::vector<SampleGroup>());
  }
  return page_html(Selection(*recording), options);
}

}  // namespace

HttpResponse WindowPages::answer(const HttpRequest& request) {
  const PageOptions::Range asked{parameter_or(request, "since", "10m"),
                                 parameter_or(request, "until", "now")};
  TimeRange range;
  try {
    range = {parse_time(asked.since), parse_time(asked.until)};
  } catch (const Error& error) {
    return {400, std::string(error.what()) + "\n"};
  }
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return {503, "another page is being made; try again in a moment\n"};
  }
  HttpResponse response{200, page_of(directory_, range, {asked}), kHtmlType};
  malloc_trim(0);
  return response;
}

}  // namespace phaseprof
