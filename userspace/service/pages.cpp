#include "service/pages.h"

#include <absl/time/time.h>
#include <malloc.h>

#include "analysis/recording/build_folder.h"
#include "analysis/recording/build_loading.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/page/page.h"
#include "model/keys.h"

namespace phaseprof {
namespace {

// With the service's own memory, this stays under 500 MB.
constexpr int64_t kMaxPageMemoryBytes = 350'000'000;
constexpr size_t kMaxPageBuilds = 5000;

std::string parameter_or(const HttpRequest& request, const char* name, const char* otherwise) {
  const std::string text = printable(request.parameter(name).value_or(""));
  return text.empty() ? otherwise : text;
}

std::string clock_time_text(Nanos time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixNanos(time.count()),
                          absl::UTCTimeZone());
}

// When there is nothing to show there is still a page, on which something else can be chosen.
HttpResponse empty_page(int status, PageOptions options) {
  const Recording nothing(Rows(), {});
  options.is_of_service = true;
  return {status, page_html(Selection(nothing), options), kHtmlType};
}

// What goes wrong in reading it is added to the page's warnings.
Input input_for(const std::string& directory, PageOptions& options) {
  return {.file = directory,
          .max_memory_bytes = kMaxPageMemoryBytes,
          .warn = [&options](std::string_view text) { options.warnings.emplace_back(text); }};
}

HttpResponse windows_page(const std::string& directory, const HttpRequest& request) {
  PageOptions::Range asked{parameter_or(request, "since", "10m"),
                           parameter_or(request, "until", "now")};
  PageOptions options{.is_of_service = true};
  Input input = input_for(directory, options);
  TimeRange& range = input.range;
  try {
    range = {parse_time(asked.since), parse_time(asked.until)};
    if (range.since > range.until) {
      throw Error("the range ends before it begins", "swap the two times");
    }
  } catch (const Error& error) {
    return empty_page(400, {.range = asked, .problem = error.what()});
  }
  try {
    // The range ends just after the start of its last finished window, so that it will not gain
    // the window that is still being recorded.
    if (const std::vector<WindowFile> files = recordings_in(directory, range); !files.empty()) {
      range.until = files.back().start + std::chrono::milliseconds(1);
    }
    const Recording recording = load_for_page(input);
    asked.lasting_since =
        clock_time_text(Nanos(recording.counter(counter::kStartUnixNs).value_or(0)));
    asked.lasting_until = clock_time_text(range.until.value_or(Nanos()));
    options.range = asked;
    return {200, page_html(Selection(recording), options), kHtmlType};
  } catch (const Error& error) {
    return empty_page(200, {.range = asked, .problem = error.what()});
  }
}

HttpResponse build_page(const std::string& directory, const HttpRequest& request) {
  PageOptions options{.is_of_service = true};
  Input input = input_for(directory, options);
  try {
    if (!request.parameter("base")) {
      input.build = request.parameter("build");
      return {200, page_html(Selection(load_for_page(input)), options), kHtmlType};
    }
    input.max_memory_bytes /= 2;
    input.build = request.parameter("base");
    const Recording base = load_for_page(input);
    input.build = request.parameter("build");
    const Recording now = load_for_page(input);
    const Selection of_base(base);
    const Selection of_now(now);
    Runs base_runs;
    Runs now_runs;
    base_runs.add(of_base);
    now_runs.add(of_now);
    const Comparison comparison = compare(base_runs, now_runs, {});
    options.base = PageOptions::Base{&comparison, &of_base};
    return {200, page_html(of_now, options), kHtmlType};
  } catch (const Error& error) {
    return empty_page(404, {.problem = error.what()});
  }
}

HttpResponse history_page(const std::string& directory, const HttpRequest& request) {
  PageOptions options;
  PageOptions::History history{.search = parameter_or(request, "search", ""),
                               .by = parameter_or(request, "by", "directory"),
                               .every = parameter_or(request, "every", "1d")};
  try {
    const Nanos period = parse_duration(history.every);
    history.builds = list_builds(directory, {.limit = kMaxPageBuilds + 1, .search = history.search},
                                 input_for(directory, options).warn);
    history.has_older = history.builds.size() > kMaxPageBuilds;
    history.builds.resize(std::min(history.builds.size(), kMaxPageBuilds));
    history.trend = find_trend(history.builds, history.by, period, [&](const KeptBuild& build) {
      return read_kept_causes(directory, build.id);
    });
  } catch (const Error& error) {
    return empty_page(400, {.problem = error.what()});
  }
  options.history = std::move(history);
  return empty_page(200, std::move(options));
}

}  // namespace

HttpResponse Pages::answer(const HttpRequest& request) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return {503, "another page is being made; try again in a moment\n"};
  }
  HttpResponse response;
  if (request.parameter("build")) {
    response = build_page(directory_, request);
  } else if (request.parameter("since") || request.parameter("until")) {
    response = windows_page(directory_, request);
  } else {
    response = history_page(directory_, request);
  }
  malloc_trim(0);
  return response;
}

}  // namespace phaseprof
