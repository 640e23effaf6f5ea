#include "stream/services.h"

#include <sys/stat.h>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "stream/files/kept.h"
#include "stream/files/spool.h"
#include "stream/files/submit_host.h"

namespace allot::stream {
namespace {

Result<> check_has_transfer(const Serving& serving) {
  return serving.job.request.launch.transfer ? Result<>{} : fail("the job was submitted without --send or --fetch");
}

Result<> receive_placed(const api::PlaceFile& service, WholeFile& file, Wire& wire) {
  Result<> written;
  TRY(wire.receive_bytes(service.size, [&](std::string_view bytes) -> Result<> {
    written = written ? write_piece(file.fd(), file.path(), bytes) : written;
    return {};
  }));
  TRY(written);
  return file.publish({.mode = service.mode, .modified = service.modified.value_or(system_time())});
}

}  // namespace

Result<> serve(const api::ExchangeFiles& /*service*/, const Serving& serving, Caller& caller) {
  TRY(check_has_transfer(serving));
  const Launch& launch = serving.job.request.launch;
  if (launch.transfer->bundle == through_shared_disk && !path_exists(launch.directory)) {
    return fail("{} cannot serve files, and {} lacks {}", serving.job.submit_host, serving.node,
                printable(launch.directory));
  }
  RunNames names{serving.job, *serving.run, serving.cluster};
  Wire wire{*TRY(caller.accept())};
  Progress unseen;
  TRY(SubmitHost(wire, names, SubmitHost::Limits::apply, unseen).serve());
  return {};
}

Result<> serve(const api::FetchKept& service, const Serving& serving, Caller& caller) {
  TRY(check_has_transfer(serving));
  return give_kept(service, serving, caller);
}

Result<> serve(const api::ReleaseFiles& service, const Serving& serving) {
  return release_bundle(serving.cluster, service);
}

Result<> serve(const api::PlaceFile& service, const Serving& /*serving*/, Caller& caller) {
  if (!service.path.starts_with('/') || !path_exists(parent_of(service.path))) {
    return fail("there is no folder {}", printable(parent_of(service.path)));
  }
  if (struct stat there{}; !service.replace && ::lstat(service.path.c_str(), &there) == 0) {
    return fail({.cause = printable(service.path) + " exists", .remedy = "--force replaces it"});
  }
  TRY(Volume{"the files to send"}.add({.size = service.size}));
  WholeFile file = TRY(WholeFile::create(TRY(Folder::make(parent_of(service.path))), base_name(service.path)));
  SecureStream& stream = *TRY(caller.accept());
  Wire wire{stream};
  const Result<> placed = receive_placed(service, file, wire);
  TRY(stream.send((placed ? "" : placed.error().line()) + "\n"));
  return stream.finish();
}

}  // namespace allot::stream
