#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "client/options/directives.h"
#include "common/model/job.h"
#include "common/options/option.h"

namespace allot {

inline constexpr DirectiveRules native_directives{.prefix = "#ALLOT"};

// A duration, or "none".
Result<std::optional<Duration>> parse_time_limit(std::string_view text);

// The native spelling of a JobRequest. The options change `job`, so they can override a request that came from a
// dialect's script, or from the queue. A command offers the groups that make sense for it.
class RequestOptions {
 public:
  RequestOptions() = default;
  RequestOptions(const RequestOptions&) = delete;  // the options point into it
  RequestOptions& operator=(const RequestOptions&) = delete;

  Options resources();
  Options placement();
  Options ordering();
  Options batch();
  Options process();

  // Puts a request in place of `job`.
  void begin(JobRequest request);
  // One source of options, such as a script's directives. A later source overrides an earlier one.
  Result<> apply(const Options& options, std::span<const Given> given, Remarks& remarks);
  // Does to a context what process() asked for.
  Result<> adjust(Context& context) const;

  JobRequest job;

 private:
  // What the current source has said of the current part.
  struct Seen {
    bool tasks = false;
    bool selector = false;
  };

  Part& part() { return job.demand.parts[part_]; }
  template <class Field, class Parse>
  Handler store_in_part(Field Part::* field, Parse parse);
  Handler memory_per(Per per);
  Handler gpus_per(Per per);
  Handler after(After moment);
  Result<> set_nodes(const std::string& range);
  Result<> set_tasks(const std::string& count);
  Result<> set_tasks_per_node(const std::string& count);
  Result<> add_selector(const std::string& text);
  void next_part();

  std::size_t part_ = 0;
  Seen seen_;
  bool seen_after_ = false;
  bool counts_tasks_ = false;  // in any source
  bool clean_environment_ = false;
  Words variables_;
};

}  // namespace allot
