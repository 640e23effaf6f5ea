#pragma once

#include <string>
#include <string_view>

#include "common/options/option.h"
#include "common/protocol/api.h"
#include "common/text/json.h"

namespace allot::slurm {

// The row for --json[=VERSION].
Option json_option(bool& wanted);

// Prints {"KEY": [...], "meta": {...}, "errors": [], "warnings": []} as its items come, one a line. A listing that
// fails has printed nothing, or else no whole document.
class JsonListing {
 public:
  // Whether it has "last_update", as those of squeue and scontrol do.
  enum class Dated { no, yes };

  // `key` is a literal: "jobs", "steps", "nodes" and so on.
  JsonListing(std::string_view key, const api::ClusterInfo& cluster, Dated dated = Dated::yes);

  void add(const Json& item);
  // An object whose last member, `key`, is a list that may be too long to hold. add_nested() fills it.
  void add_with_list(const Json& object, std::string_view key);
  void add_nested(const Json& item);
  void finish() const;

 private:
  void begin_item();

  std::string_view key_;
  std::string ending_;  // the members after the list
  bool has_items_ = false;
  bool has_nested_items_ = false;
  std::string_view closing_;  // of the last item
};

}  // namespace allot::slurm
