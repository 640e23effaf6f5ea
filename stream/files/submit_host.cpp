#include "stream/files/submit_host.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "stream/files/destination.h"

namespace allot::stream {
namespace {

constexpr std::size_t most_bytes_of_a_request = 4U << 20U;
constexpr std::size_t most_unpublished = 64;

Result<Fd> open_content(const Bundle& bundle, const ReadContent& wanted) {
  if (!is_hash(wanted.hash)) {
    return fail("{} names no content", in_quotes(wanted.hash));
  }
  Fd file = TRY(open_file(bundle.content(wanted.hash), O_RDONLY));
  if (struct stat status{}; ::fstat(file.get(), &status) != 0 || std::cmp_not_equal(status.st_size, wanted.size)) {
    return fail({.cause = bundle.content(wanted.hash) + " is damaged", .remedy = "submit the job again"});
  }
  return file;
}

}  // namespace

Result<Farewell> SubmitHost::serve() {
  while (!farewell_) {
    const FileRequest request = TRY(wire_.receive<FileRequest>(most_bytes_of_a_request));
    if (const std::optional<Receipt> receipt = std::exchange(receipt_, std::nullopt)) {
      receipt->remove();  // the node asks nothing more until it has heard the reply
    }
    TRY(std::visit([this](const auto& body) { return this->on(body); }, request.body));
  }
  return *farewell_;
}

Result<> SubmitHost::reply(const Result<>& outcome) {
  return wire_.send(outcome ? FileReply{} : FileReply{.error = outcome.error()});
}

Result<Listing> SubmitHost::listing_of(std::uint32_t source) {
  if (source >= sources_.size()) {
    return fail("the job has no such file to send");
  }
  const Bundle bundle = TRY(Bundle::create(names_.cluster(), names_.transfer().bundle));
  const std::string path = TRY(names_.path_of(sources_[source].source));
  if (Result<Listing> listing = bundle.listing_of(path); listing || listing.error().fault != Fault::not_found) {
    return listing;
  }
  // It was not there at submission, or its name was not known, or the job has been requeued since it was removed.
  Volume volume{"the files to send"};
  std::vector<std::string> skipped;
  SourceTree tree = TRY(SourceTree::read(path, volume, skipped));
  TRY(sources_[source].may_come_later ? Result<>{} : tree.check_unchanged_since(names_.job().submitted));
  TRY(bundle.add({std::move(tree)}, progress_));
  return bundle.listing_of(path);
}

Result<> SubmitHost::on(const ListSent& request) {
  Result<Listing> listing = listing_of(request.source);
  return listing ? wire_.send(FileReply{.listing = *std::move(listing)}) : reply(fail(listing.error()));
}

Result<> SubmitHost::on(const ReadContents& request) {
  const Result<Bundle> bundle = Bundle::open(names_.cluster(), names_.transfer().bundle);
  for (const ReadContent& wanted : request.contents) {
    const Result<Fd> file = bundle ? open_content(*bundle, wanted) : fail(bundle.error());
    if (!file) {
      return reply(fail(file.error()));
    }
    TRY(reply({}));
    TRY(wire_.send_file(file->get(), wanted.hash, wanted.offset, wanted.size, progress_));
  }
  return {};
}

// A file that cannot be written does not hold up the others.
Result<> SubmitHost::on(const PutResult& request) {
  if (limits_ == Limits::apply) {
    TRY(volume_.add(request.entry));
  }
  Result<std::optional<WholeFile>> begun = begin_result(names_, request);
  if (!begun) {
    note_failure(fail(begun.error()));
  }
  std::optional<WholeFile> file = std::move(begun).value_or(std::nullopt);
  progress_.begin("fetching " + printable(request.entry.name), request.entry.size);
  TRY(wire_.receive_bytes(request.entry.size, [&](std::string_view bytes) -> Result<> {
    progress_.add(bytes.size());
    if (const Result<> written = file ? file->write(bytes) : Result<>{}; !written) {
      note_failure(written);
      file.reset();
    }
    return {};
  }));
  if (file) {
    ::sync_file_range(file->fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
    arrived_.push_back({*std::move(file), request.entry});
  }
  if (arrived_.size() >= most_unpublished) {
    publish_arrived();
  }
  return {};
}

void SubmitHost::publish_arrived() {
  std::vector<Arrived*> synced;
  for (Arrived& one : arrived_) {
    if (::fdatasync(one.file.fd()) == 0) {
      synced.push_back(&one);
    } else {
      note_failure(fail_errno("write", one.file.path()));
    }
  }
  std::map<std::string, int> folders;
  for (Arrived* one : synced) {
    note_failure(one->file.publish(one->entry));
    spare_if_output(one->file);
    folders.emplace(one->file.folder().path(), one->file.folder().fd());
  }
  for (const auto& [path, folder] : folders) {
    note_failure(::fsync(folder) == 0 || errno == EINVAL ? Result<>{} : fail_errno("write", path));
  }
  arrived_.clear();
}

// A result may have the name of the job's output, which is then added to it.
void SubmitHost::spare_if_output(const WholeFile& result) {
  for (const Stream stream : {Stream::output, Stream::error}) {
    const std::string path = names_.path_of(names_.launch().file_for(stream)).value_or("");
    struct stat output{};
    struct stat published{};
    if (::stat(path.c_str(), &output) == 0 && ::stat(result.path().c_str(), &published) == 0 &&
        is_same_file(output, published)) {
      outputs_written_.insert(path);
    }
  }
}

void SubmitHost::note_failure(const Result<>& outcome) {
  if (!outcome && !failure_) {
    failure_ = outcome.error();
  }
}

Result<> SubmitHost::on(const CommitResults& /*request*/) {
  publish_arrived();
  return wire_.send(FileReply{.error = std::exchange(failure_, std::nullopt)});
}

std::vector<std::string> SubmitHost::inputs() {
  const Launch& launch = names_.launch();
  return {names_.path_of(launch.input).value_or(""), path_from(launch.directory, launch.script_path)};
}

// As if the job wrote there itself. Other tasks may share the file, so it is locked.
Result<Fd> SubmitHost::open_output(Stream stream, const std::string& path) {
  const std::string shown = printable(path);
  // The run holds its resources meanwhile, so a FIFO's reader is not waited for.
  Fd file = worker::open_output(path, worker::MissingDirectory::make, O_NONBLOCK);
  if (!file) {
    return errno == ENXIO ? fail("cannot write {}: nothing reads from it", shown) : fail_errno("write", shown);
  }
  if (worker::holds_an_input(file.get(), inputs())) {
    return fail("cannot write {}: it is also the input or the script", shown);
  }
  const auto stale = worker::stale_times_of(names_.launch(), names_.run().id.attempt, stream);
  if (outputs_written_.insert(path).second && stale && !worker::empty_if_stale(file.get(), *stale)) {
    return fail_errno("write", shown);
  }
  ::flock(file.get(), LOCK_EX);
  return file;
}

Result<> SubmitHost::on(const PutOutput& request) {
  if (limits_ == Limits::apply) {
    TRY(Volume{"its output"}.add({.size = request.size}));
  }
  if (receipt_.emplace(names_.cluster(), names_.run(), request.stream).is_signed()) {
    TRY(wire_.receive_bytes(request.size, [](std::string_view /*bytes*/) { return Result<>{}; }));
    return reply({});
  }
  const Result<std::string> path = names_.path_of(names_.launch().file_for(request.stream));
  const Result<Fd> file = path ? open_output(request.stream, *path) : fail(path.error());
  const off_t size_before = file ? ::lseek(file->get(), 0, SEEK_END) : 0;
  const std::string shown = printable(path.value_or(""));
  Result<> written = file ? Result<>{} : fail(file.error());
  const Result<> received = wire_.receive_bytes(request.size, [&](std::string_view bytes) -> Result<> {
    written = written ? write_piece(file->get(), shown, bytes) : written;
    return {};
  });
  if (written && received && ::fsync(file->get()) != 0 && errno != EINVAL) {
    written = fail_errno("write", shown);
  }
  if (file && (!written || !received)) {
    std::ignore = ::ftruncate(file->get(), size_before);  // all of it will come again
  } else if (file) {
    receipt_->sign();
  }
  return received ? reply(written) : received;
}

Result<> SubmitHost::on(const WriteNotes& request) {
  std::vector<worker::FileAppend> notes = names_.notes_at(request.outcome);
  std::erase_if(notes, [&](const worker::FileAppend& note) { return names_.stream_to(note.path).has_value(); });
  worker::append_notes(notes, inputs(), worker::MissingDirectory::fail, O_NONBLOCK);
  return reply({});
}

Result<> SubmitHost::on(const Farewell& request) {
  farewell_ = request;
  return {};
}

Result<> SubmitHost::on(const UseUmask& request) {
  ::umask(request.mask & 0077U);
  return {};
}

}  // namespace allot::stream
