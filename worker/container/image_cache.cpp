#include "worker/container/image_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/host/remove_tree.h"

// Each image has a folder. In that, `fetching` is locked by whoever looks for the image or fetches it, `used` is locked
// by every container that runs it, and `image` is there once all of it is.
namespace allot::worker {
namespace {

constexpr Duration unused_image_lifetime = std::chrono::days{7};

// No two URLs have the same.
Result<std::string> folder_name_for(std::string_view url) {
  constexpr std::size_t longest_name = 255;
  std::string name = percent_encoded(url, "/:@-_.");
  std::ranges::replace(name, '/', '+');
  return name.size() <= longest_name ? Result<std::string>{name} : fail("its name is too long");
}

Result<Fd> lock_file(const std::string& path, int how) {
  Fd file = TRY(open_file(path, O_RDWR | O_CREAT));
  if (::flock(file.get(), how) != 0) {
    return fail_errno("lock", path);
  }
  return file;
}

void remove_unused_images(const std::string& images) {
  for (const std::string& name : list_directory(images)) {
    const std::string folder = path_from(images, name);
    const Result<Fd> fetching = lock_file(folder + "/fetching", LOCK_EX | LOCK_NB);
    const Result<Fd> used = fetching ? lock_file(folder + "/used", LOCK_EX | LOCK_NB) : fail(fetching.error());
    if (struct stat status{}; used && ::fstat(used->get(), &status) == 0) {
      // By way of the other name, so that no part of it is ever taken for the whole.
      remove_tree(folder + "/partial");
      if (system_time() - modification_time(status) > unused_image_lifetime &&
          std::rename((folder + "/image").c_str(), (folder + "/partial").c_str()) == 0) {
        remove_tree(folder + "/partial");
      }
    }
  }
}

}  // namespace

Result<HeldImage> obtain_image(const ContainerOrder& order, Runtime& runtime) {
  const std::string& image = order.container.image;
  if (!is_url(image)) {
    return HeldImage{.image = {.path = image, .entrypoint = {std::string{runscript}}}};
  }
  const std::string images = fmt::format("{}/images/{}", order.cache, base_name(order.runtime));
  const std::string folder = path_from(images, TRY(folder_name_for(image)));
  TRY(make_directories(folder, 0700));
  const Fd fetching = TRY(lock_file(folder + "/fetching", LOCK_EX));
  Fd used = TRY(lock_file(folder + "/used", LOCK_SH));
  ::futimens(used.get(), nullptr);

  const std::string whole = folder + "/image";
  if (const std::string partial = folder + "/partial"; !path_exists(whole)) {
    remove_unused_images(images);
    remove_tree(partial);
    TRY(make_directories(partial, 0700));
    if (const Result<> fetched = runtime.fetch(image, partial); !fetched) {
      remove_tree(partial);
      return fail(fetched.error());
    }
    if (::syncfs(used.get()) != 0 || std::rename(partial.c_str(), whole.c_str()) != 0) {
      return fail_errno("keep", whole);
    }
  }
  LocalImage local = TRY(runtime.fetched(whole));
  return HeldImage{.image = std::move(local), .in_use = std::move(used)};
}

}  // namespace allot::worker
