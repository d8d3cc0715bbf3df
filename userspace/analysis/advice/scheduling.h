// Advice on how a build is scheduled. Each saving comes from replaying the build with the change.
#pragma once

#include "analysis/advice/advice.h"

namespace phaseprof {

// The best first. It is empty unless the steps' files were watched. `memory_budget_bytes` limits
// the -j that is advised, and `peak_rss_bytes` is what the build really used.
std::vector<Advice> advise_scheduling(const BuildRows& build, const Verdict& verdict,
                                      Measure memory_budget_bytes, Measure peak_rss_bytes);

// What to do about ordering, in a few words that depend on the build tool.
std::string ordering_remedy(const Verdict& verdict);

// Such as "make in lib has no jobserver" or "ninja in lib has its own -j2".
std::string inner_limit_text(const InnerLimit& limit);
std::string inner_limit_remedy(const InnerLimit& limit);

}  // namespace phaseprof
