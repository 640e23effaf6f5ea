#include "stream/services.h"

namespace allot::stream {

Result<> serve(const api::ExchangeFiles& /*service*/, const Serving& /*serving*/, Caller& /*caller*/) {
  return fail("this job sends no files");
}

Result<> serve(const api::PlaceFile& /*service*/, const Serving& /*serving*/, Caller& /*caller*/) {
  return fail("this node takes no files");
}

Result<> serve(const api::FetchKept& /*service*/, const Serving& /*serving*/, Caller& /*caller*/) {
  return fail("no results of this job are kept here");
}

Result<> serve(const api::ReleaseFiles& /*service*/, const Serving& /*serving*/) {
  return fail("this job sent no files");
}

}  // namespace allot::stream
