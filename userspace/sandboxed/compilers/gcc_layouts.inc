// Made by scripts/gcc-layout, with one row for each major version. Do not edit it by hand.
