// Where a function is, noted while its file is loaded, and its name, read from the file at the end.
#pragma once

#include "instrument/registry.h"

namespace phaseprof::instrument {

struct Module {
  Key key;  // A hash of the path.
  Module* next = nullptr;
  std::array<char, 1024> path{};  // Empty for the program.
};

struct Symbol {
  Key key;  // The module, and the address in its file.
  Symbol* next = nullptr;
  const char* name = nullptr;
};

class Symbols {
 public:
  bool open() { return modules_.open() && symbols_.open(); }

  // Null if there is no room.
  const Symbol* locate(const void* function);
  // The files stay mapped, as the names are theirs.
  void read_names();

 private:
  void read_names(const Module& module, std::span<const char> file);

  Registry<Module, 4096> modules_;
  Registry<Symbol, 1 << 19> symbols_;
};

}  // namespace phaseprof::instrument
