// libFuzzer's entry, for the target that $FUZZ_TARGET names.
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = phaseprof::fuzz::targets().at(secure_getenv("FUZZ_TARGET"));
  phaseprof::fuzz::run(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
