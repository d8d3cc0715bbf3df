// Made by scripts/llvm-layout, with one row for each major version. Do not edit it by hand.
