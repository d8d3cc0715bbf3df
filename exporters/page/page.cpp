#include "exporters/page/page.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "exporters/encoding/gzip.h"
#include "exporters/page/page_data.h"

namespace phaseprof {
namespace {

constexpr std::string_view kTemplate =
#include "page_template.inc"
    ;
constexpr std::string_view kPageStyle =
#include "page_style.inc"
    ;
constexpr std::string_view kPageScript =
#include "page_script.inc"
    ;

}  // namespace

Recording load_for_page(const Input& input) {
  Parts parts = kAllParts;
  parts.subjects = parts.outlives_windows = true;
  // As in `report headers`, the readers of a header are counted only in a single recording.
  parts.step_files = !is_state_directory(input);
  return load_input(input, parts);
}

// The data is embedded as base64, so an untrusted name cannot close the element that holds it.
std::string page_html(const Selection& selection, const PageOptions& options) {
  return absl::StrReplaceAll(std::string(kTemplate),
                             {{"@STYLE@", std::string(kPageStyle)},
                              {"@SCRIPT@", std::string(kPageScript)},
                              {"@DATA@", absl::Base64Escape(gzip(page_data(selection, options)))}});
}

}  // namespace phaseprof
