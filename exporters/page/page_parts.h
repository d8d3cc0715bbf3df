// The parts of the page's data. Each adds fields to the object that is open.
#pragma once

#include "exporters/page/page.h"
#include "exporters/page/page_writer.h"

namespace phaseprof {

// The summary, the steps, the critical path, the replays, the causes and the advice.
void write_page_build(PageWriter& page, const PageOptions& options);
void write_page_comparison(PageWriter& page, const PageOptions::Base& base);
// The list of the service's builds, and their trend.
void write_page_history(PageWriter& page, const PageOptions& options);
// The samples, with their stacks and causes, and the code of the hottest functions.
void write_page_samples(PageWriter& page, SandboxClient& sandbox);

}  // namespace phaseprof
