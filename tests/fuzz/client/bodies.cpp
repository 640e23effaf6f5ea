#include <algorithm>

#include "gateway/api/route.h"
#include "tests/fuzz/client/fuzzers.h"

namespace allot::fuzz {

Parsers body_parsers() {
  const std::vector<gateway::Input>& inputs =
      std::ranges::find(gateway::all_routes(), "submit_job", &gateway::Route::name)->body;
  return {{"jobs over HTTP",
           parses([&inputs](std::string_view text) { return gateway::read_body(inputs, text); }),
           {R"({"command": ["true"], "cpus": 2, "hold": true, "env": {"A": 1}, "after": [1, "2"], "umask": 18})",
            R"({"script": "true", "environment": {"A": "b"}, "time": null, "and": [{"on": ["a", "b"]}]})"}}};
}

}  // namespace allot::fuzz
