#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/dialects/site_names.h"
#include "common/model/demand.h"
#include "common/options/option.h"

namespace allot::lsf {

// The sections of one or more resource strings, by name: "select" has "a" and "b" after "select[a] select[b]".
using Sections = std::map<std::string, Words>;

// One term of "2*{select[a]} + {span[ptile=4]}", or all of a plain string.
struct Term {
  std::optional<std::uint32_t> tasks;
  Sections sections;
};

// What the -R options of one source, a script or a command line, add up to.
struct Requirement {
  std::vector<Term> terms;

  Result<> add(std::string_view text);
  // The other's sections replace ours, but rusage[] only item by item.
  void override_with(const Requirement& other);
};

// A size, with the site's unit if it is bare and the site names one.
std::string with_site_unit(const std::string& size, SiteNames& names);
// The same, read. It warns of a bare size so small that it was probably meant in GB.
Result<Megabytes> parse_memory(const std::string& size, SiteNames& names, Words& warnings);

// Every option that decides where a job fits. They depend on each other, so they are applied together.
struct SizeOptions {
  std::optional<std::uint32_t> tasks;
  std::optional<std::uint32_t> nodes;
  std::optional<Megabytes> memory_limit;
  bool exclusive = false;
  std::optional<std::string> gpu;
  std::string hosts;  // a selector
  Requirement requirement;
  SiteNames names;

  // These two check the text by itself at once, so that an error can name its line.
  Result<> add_requirement(const std::string& text);
  Result<> set_gpu(const std::string& text);
  // Sets the parts and the counted resources.
  Result<> apply_to(Demand& demand, Words& warnings);
};

}  // namespace allot::lsf
