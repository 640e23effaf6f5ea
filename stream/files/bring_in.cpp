#include "stream/files/bring_in.h"

#include <fcntl.h>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "stream/files/content_cache.h"
#include "stream/files/spool.h"
#include "stream/files/url.h"
#include "stream/files/whole_file.h"

namespace allot::stream {
namespace {

// One of a job's sources, and where it goes.
struct Delivery {
  std::string source;  // a URL, or absolute
  std::string target;  // absolute
  std::string name;    // the same, from the run's directory
  bool executable = false;
  Listing listing;
};

class Arrival {
 public:
  Arrival(const RunFiles& files, HostLink& host, Progress& progress)
      : files_(files), names_(files.names()), host_(host), progress_(progress), cache_(files.cache()) {}

  Result<> bring_all() {
    std::vector<Delivery> deliveries;
    for (const SentFile& file : sources_of(names_.launch())) {
      deliveries.push_back(TRY(delivery_of(file, static_cast<std::uint32_t>(deliveries.size()))));
    }
    ContentCache::Sizes wanted;
    std::uint64_t bytes = 0;
    for (const Delivery& delivery : deliveries) {
      for (const Entry& entry : delivery.listing.entries) {
        bytes += entry.size;
        if (entry.is_folder || reads_originals()) {
          continue;
        }
        if (!is_hash(entry.hash)) {
          return fail("the list of {} is damaged", printable(delivery.source));
        }
        if (!is_in_spool(entry)) {
          wanted[entry.hash] = entry.size;
        }
      }
    }
    TRY(cache_.obtain(wanted, host_, progress_));
    TRY(names_.transfer().in_place ? Result<>{} : cache_.make_room(bytes));
    progress_.begin("copying its files", bytes);
    for (const Delivery& delivery : deliveries) {
      TRY(is_url(delivery.source) ? place_url(delivery) : place_tree(delivery));
    }
    return files_.save_sent(placed_);
  }

 private:
  [[nodiscard]] bool reads_originals() const { return names_.transfer().bundle == through_shared_disk; }

  // The submit host may be this one, or share the cluster's directory with it.
  [[nodiscard]] bool is_in_spool(const Entry& entry) const {
    return spool_ && path_exists(spool_->content(entry.hash));
  }

  Result<Delivery> delivery_of(const SentFile& file, std::uint32_t number) {
    Delivery delivery{.source = TRY(is_url(file.source) ? names_.expand(file.source) : names_.path_of(file.source)),
                      .name = join(components_of(TRY(names_.expand(file.name))), "/"),
                      .executable = file.executable};
    delivery.target = file.name.empty() ? files_.input() : path_from(files_.directory(), TRY(names_.expand(file.name)));
    if (is_url(delivery.source)) {
      return delivery;
    }
    if (reads_originals()) {
      std::vector<std::string> skipped;
      delivery.listing = TRY(SourceTree::read(delivery.source, volume_, skipped)).listing;
      return delivery;
    }
    if (Result<Listing> here = spool_ ? spool_->listing_of(delivery.source) : fail(spool_.error())) {
      delivery.listing = *std::move(here);
      return delivery;
    }
    FileReply reply = TRY(host_.ask({ListSent{number}}));
    if (reply.error) {
      return fail(*reply.error);
    }
    delivery.listing = std::move(reply.listing);
    return delivery;
  }

  static Result<WholeFile> create_alone(const Delivery& delivery) {
    return WholeFile::create(TRY(Folder::make(parent_of(delivery.target))), base_name(delivery.target));
  }

  Result<> place_url(const Delivery& delivery) {
    progress_.say("downloading " + printable(delivery.name));
    WholeFile file = TRY(create_alone(delivery));
    TRY(download(delivery.source, file.fd()));
    // As older than anything that the job writes, however coarse the file system's clock.
    return publish(file, delivery, {.mode = 0644, .modified = system_time() - std::chrono::seconds{2}});
  }

  Result<> place_tree(const Delivery& delivery) {
    std::optional<Folder> root;
    for (std::size_t slash = delivery.name.find('/'); slash != std::string::npos;
         slash = delivery.name.find('/', slash + 1)) {
      placed_.entries.push_back({.name = delivery.name.substr(0, slash), .is_folder = true});
    }
    for (const Entry& entry : delivery.listing.entries) {
      if (entry.is_folder) {
        placed_.entries.push_back({.name = beneath(delivery.name, entry.name), .is_folder = true});
      }
      if (entry.is_folder && !root) {
        root = TRY(Folder::make(delivery.target));
      } else if (entry.is_folder) {
        TRY(root->make_beneath(entry.name, entry.mode));
      } else if (!is_the_original(delivery, entry)) {
        const std::string from = reads_originals()    ? beneath(delivery.source, entry.name)
                                 : is_in_spool(entry) ? spool_->content(entry.hash)
                                                      : cache_.content(entry.hash);
        const Result<Fd> content = open_file(from, O_RDONLY);
        if (!content) {  // another job may have removed it from the cache to make room
          return fail(
              {.cause = content.error().cause, .fault = reads_originals() ? Fault::refused : Fault::unavailable});
        }
        WholeFile file = TRY(root ? WholeFile::create(*root, entry.name) : create_alone(delivery));
        TRY(copy_content(content->get(), file.fd(), file.path(), entry.size, progress_));
        TRY(publish(file, delivery, entry));
      }
    }
    return {};
  }

  // On a shared disk, a job that runs in place may name the very file, which its older copy must not replace.
  static bool is_the_original(const Delivery& delivery, const Entry& entry) {
    struct stat source{};
    struct stat target{};
    return ::stat(beneath(delivery.target, entry.name).c_str(), &target) == 0 &&
           ::stat(beneath(delivery.source, entry.name).c_str(), &source) == 0 && is_same_file(source, target) &&
           modification_time(target) >= entry.modified;
  }

  Result<> publish(WholeFile& file, const Delivery& delivery, Entry entry) {
    entry.mode |= delivery.executable ? 0500U : 0U;
    TRY(file.publish(entry));
    if (struct stat status{}; ::stat(beneath(delivery.target, entry.name).c_str(), &status) == 0) {
      placed_.entries.push_back(entry_of(beneath(delivery.name, entry.name), status));
    }
    return {};
  }

  const RunFiles& files_;
  RunNames& names_;
  HostLink& host_;
  Progress& progress_;
  ContentCache cache_;
  Result<Bundle> spool_ = Bundle::open(names_.cluster(), names_.transfer().bundle);
  Listing placed_;
  Volume volume_{"the files to send"};
};

}  // namespace

Result<> bring_in(const RunFiles& files, bool runs_program, HostLink& host, Progress& progress) {
  TRY(files.create());
  TRY(Arrival(files, host, progress).bring_all());
  if (runs_program && files.write_notes(std::nullopt)) {
    TRY(host.ask({WriteNotes{}}));
  }
  return {};
}

}  // namespace allot::stream
