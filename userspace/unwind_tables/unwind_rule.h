#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "model/machine.h"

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
    kSignal,  // A signal frame: the next frame was interrupted, and made no call.
    // The kinds for Go come last.
    kGo,           // `cfa` holds the frame's size, and the frame pointer chain does the rest.
    kGoInterrupt,  // Like kGo, but a signal handler made the next frame seem to call it.
    kGoFromC,      // Like kGo, but its frame is laid out as C's are.
    // In these the stack pointer may be on another stack than the frame.
    kGoStackSwitch,
    kGoToScheduler,  // It calls a function on the scheduler's stack, and waits for it.
    kGoToC,          // The same, for a C function.
  };

  Kind kind = Kind::kNone;
  // If not 0, the unwinder's fast path applies: this is an ordinary call, and all the caller's
  // registers are saved within this many bytes below the CFA.
  uint16_t saved_bytes = 0;
  // The return address has not been saved, so this cannot be a frame that has made a call.
  bool needs_link_register = false;
  RegisterRule cfa;
  absl::InlinedVector<RegisterRule, 7> registers;  // Only the registers that differ in the caller.
  std::vector<std::vector<uint8_t>> expressions;

  bool operator==(const UnwindRule&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const UnwindRule& rule) {
    return State::combine(std::move(state), rule.kind, rule.cfa, rule.registers, rule.expressions);
  }

  // Whether the frame holds only what the call pushed, as at a function's entry and exits.
  bool is_frameless() const {
    return cfa.kind == RegisterRule::Kind::kInRegister && cfa.source == kStackPointer &&
           cfa.value == kPushedByCall;
  }

  // How far below the CFA the caller's register is saved, or 0 if it is not.
  uint32_t depth_of(uint8_t saved) const {
    const auto* found = std::ranges::find(registers, saved, &RegisterRule::target);
    const bool is_below = found != registers.end() &&
                          found->kind == RegisterRule::Kind::kAtOffset && found->value < 0;
    return is_below ? -static_cast<uint32_t>(found->value) : 0;
  }
};

}  // namespace phaseprof
