#pragma once

#include <span>
#include <string>
#include <vector>

#include "steps/words.h"

namespace phaseprof {

// Replaces with *** each value whose name suggests a secret, the password of a URL, and anything
// that starts like a well-known kind of token. It errs towards masking.
void mask_secrets(std::span<Word> words);

// Whether the command is `sh -c SCRIPT`.
bool is_shell_line(std::span<const std::string> arguments);

// The words of a command, masked. For `sh -c SCRIPT` they are the script's.
std::vector<Word> masked_words(std::span<const std::string> arguments);

}  // namespace phaseprof
