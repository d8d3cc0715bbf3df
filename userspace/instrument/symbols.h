// Symbolizes functions in two steps. A function's file and address are noted at its first call,
// while the file is still loaded. Its name is read from the file when the process exits.
#pragma once

#include "instrument/registry.h"

namespace phaseprof::instrument {

struct Module {
  Key key;  // A hash of the path.
  Module* next = nullptr;
  std::array<char, 1024> path{};  // Empty for the main executable.
};

struct Symbol {
  Key key;  // The module, and the address in its file.
  Symbol* next = nullptr;
  const char* name = nullptr;
};

class Symbols {
 public:
  bool open() { return modules_.open() && symbols_.open(); }

  // Returns null if the tables are full.
  const Symbol* locate(const void* function);
  // Fills in every symbol's name. The files stay mapped, because the names point into them.
  void read_names();

 private:
  void read_names(const Module& module, std::span<const char> file);

  Registry<Module, 4096> modules_;
  Registry<Symbol, 1 << 19> symbols_;
};

}  // namespace phaseprof::instrument
