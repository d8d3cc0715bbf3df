// Each target takes any bytes. It may throw an Error, which is a refusal; all else is a fault.
#pragma once

#include <map>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace phaseprof::fuzz {

// All that is asked of a binary, in the sandbox and outside it.
void elf(std::string_view input);
// A CFI program, whose expressions are then evaluated.
void cfi(std::string_view input);
// A recording's bytes, through to every view and export.
void recording(std::string_view input);
// Changes to the cells of a sound recording, which get further than damage to its bytes does.
void rows(std::string_view input);
// What the instrumenting library leaves.
void calls(std::string_view input);
// A config or a marker file.
void toml(std::string_view input);
// A command line, with zeros between its arguments.
void command(std::string_view input);
// Symbols, maps, flags and units.
void text(std::string_view input);
// Records from the kernel, and answers from the sandbox.
void messages(std::string_view input);
// A JVM's memory and stack, and the texts of Python's frames.
void runtimes(std::string_view input);
// A request on the service's socket.
void request(std::string_view input);

using Target = void (*)(std::string_view);

const std::map<std::string_view, Target>& targets();
// Returns whether the input was accepted.
bool run(Target target, std::string_view input);

Fd file_with(std::string_view bytes);

// For a step whose refusal should not keep the input from the next.
template <typename Step>
void attempt(const Step& step) {
  try {
    step();
  } catch (const Error&) {
    return;
  }
}

}  // namespace phaseprof::fuzz
