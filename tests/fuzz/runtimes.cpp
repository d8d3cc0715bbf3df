#include "base/byte_reader.h"
#include "runtimes/hotspot/java_names.h"
#include "runtimes/hotspot/java_walk.h"
#include "runtimes/python/python_frames.h"
#include "tests/fuzz/targets.h"

namespace phaseprof::fuzz {

// The input is the stack, and also the JVM's memory, repeated at every address. So no pointer is
// bad, and the fuzzer need not guess one.
void runtimes(std::string_view input) {
  java_parameters(input);
  for (const uint8_t width : {1, 2, 4}) {
    python_loops(std::array{CauseItem{PP_PYTHON_FUNCTION, width, 0, std::string(input)}});
  }
  if (input.empty()) {
    return;
  }
  const StackWindow stack{0, {input.begin(), input.end()}};
  JvmMemory memory(
      [input](uint64_t address, std::span<uint8_t> into) {
        for (uint8_t& byte : into) {
          byte = input[address++ % input.size()];
        }
        return into.size();
      },
      8000);
  ByteReader reader(stack.bytes);
  Cursor cursor{.was_interrupted = reader.read<uint8_t>() % 2 == 0};
  for (uint64_t& each : cursor.registers) {
    each = reader.read<uint8_t>();
  }
  JvmLayout layout{.version = reader.read<uint8_t>(),
                   .heaps = {{0, 65536, reader.read<uint8_t>(), 4}}};
  for (const auto& [name, member] : kJvmFields) {
    layout.*member = reader.read<uint8_t>();
  }
  JvmCode code(layout);
  for (const int seconds : {0, 10}) {
    code.begin_walk(std::chrono::seconds(seconds), 1000);
    walk_java_frames(code, memory, stack, cursor);
  }
  read_jvm_layout(memory, {0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80});
}

}  // namespace phaseprof::fuzz
