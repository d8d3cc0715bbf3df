#pragma once

#include "analysis/advice/advice.h"
#include "exporters/encoding/table.h"

namespace phaseprof {

// Such as "about 9.2 s of CPU", or "perhaps 9.2 s of CPU" if the saving is conditional.
std::string saving_text(const Advice& advice);

Table advice_view(const std::vector<Advice>& advice);

// As text, each piece of advice is a numbered paragraph.
void write_advice(const std::vector<Advice>& advice, TableFormat format, size_t limit, Sink& out);

}  // namespace phaseprof
