// The kinds of flag that several subcommands have.
#pragma once

#include <CLI/CLI.hpp>

#include "base/duration.h"
#include "base/size.h"
#include "cli/commands.h"

namespace phaseprof {

// `take` is given each value, and throws if it is a bad one.
CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& value_name,
                        const std::function<void(const std::string&)>& take,
                        const std::string& help);

// One value each time that it is given, with commas and brackets left alone.
CLI::Option* add_list(CLI::App& app, const std::string& name, const std::string& value_name,
                      std::vector<std::string>& values, const std::string& help);

CLI::Option* add_metrics(CLI::App& app, std::vector<std::string>& metrics, const std::string& help);
CLI::Option* add_memory_budget(CLI::App& app, Measure& bytes);
void add_format(CLI::App& app, std::string& format, const std::vector<std::string>& choices,
                const std::string& help = "");
void add_owner(CLI::App& app, Filter& filter);
void add_build(CLI::App& app, Input& input);
void add_filter(CLI::App& app, Filter& filter);
// The first positional argument, with the flags that choose from it.
void add_input(CLI::App& app, Input& input);

inline CLI::Validator at_least(int64_t least, int64_t most = INT32_MAX) {
  return CLI::Range(least, most).description("");
}

// Each adds a subcommand that checks its arguments once they are parsed.
CLI::App& add_record(CLI::App& top, RecordArguments& arguments);
void check(RecordArguments& arguments, const CLI::App& app);
void add_report(CLI::App& top, ReportArguments& arguments);
void add_export(CLI::App& top, ExportArguments& arguments);
void add_whatif(CLI::App& top, WhatIfArguments& arguments);
void add_annotate(CLI::App& top, AnnotateArguments& arguments);
void add_diff(CLI::App& top, DiffArguments& arguments);
void add_view(CLI::App& top, ViewArguments& arguments);

}  // namespace phaseprof
