#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "model/registers.h"

namespace phaseprof {

// How to recover the value that one register has in the caller. The canonical frame address (CFA)
// is the caller's stack pointer.
struct RegisterRule {
  enum class Kind : uint8_t {
    kSame,
    kUndefined,
    kAtOffset,      // Stored at CFA + value.
    kIsOffset,      // CFA + value.
    kInRegister,    // The register `source`, plus value.
    kAtExpression,  // Stored where the expression at index `value` says.
    kIsExpression,  // The value of the expression at index `value`.
  };

  Kind kind = Kind::kSame;
  uint8_t target = 0;
  uint8_t source = 0;
  int32_t value = 0;

  bool operator==(const RegisterRule&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const RegisterRule& rule) {
    return State::combine(std::move(state), rule.kind, rule.target, rule.source, rule.value);
  }
};

// How to recover the caller's registers at one instruction.
struct UnwindRule {
  enum class Kind : uint8_t {
    kNone,
    kOutermost,  // The tables say that nothing called this.
    kCall,
    kSignal,         // A signal frame: the next frame was interrupted, and made no call.
    kGo,             // `cfa` holds the frame's size, and the frame pointer chain does the rest.
    kGoInterrupt,    // Like kGo, but a signal handler made the next frame seem to call it.
    kGoStackSwitch,  // Only the frame pointer chain can be trusted.
  };

  Kind kind = Kind::kNone;
  // If not 0, the unwinder's fast path applies: this is an ordinary call, and all the caller's
  // registers are saved within this many bytes below the CFA.
  uint16_t saved_bytes = 0;
  RegisterRule cfa;
  absl::InlinedVector<RegisterRule, 7> registers;  // Only the registers that differ in the caller.
  std::vector<std::vector<uint8_t>> expressions;

  bool operator==(const UnwindRule&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const UnwindRule& rule) {
    return State::combine(std::move(state), rule.kind, rule.cfa, rule.registers, rule.expressions);
  }

  // Whether the frame holds only the return address, as at a function's entry and exits.
  bool is_frameless() const {
    return cfa.kind == RegisterRule::Kind::kInRegister && cfa.source == kStackPointer &&
           cfa.value == kWordBytes;
  }
};

}  // namespace phaseprof
