// What goes to standard error. Any thread may use it.
#pragma once

#include <string_view>

namespace phaseprof {

// One line, after the program's name.
void say(std::string_view text);

// Whether standard error is a terminal that we are in the foreground of.
bool can_show_progress();
// Leaves the cursor where it is, so that the command's own output is not disturbed.
void show_progress(std::string_view text);
void clear_progress();

}  // namespace phaseprof
